/**
 * The signatures of the ASM calls that the agent makes, so that building gprof needs no download.
 * They are compiled against and never shipped; the IDE tests run the agent with the real ASM.
 */
package org.objectweb.asm;

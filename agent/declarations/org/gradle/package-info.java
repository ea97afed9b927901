/** Declared only to compile against, here and below. Each Gradle installation has the real ones. */
package org.gradle;

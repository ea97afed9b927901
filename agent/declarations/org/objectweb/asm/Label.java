package org.objectweb.asm;

public class Label {}

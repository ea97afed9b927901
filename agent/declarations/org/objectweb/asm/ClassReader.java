package org.objectweb.asm;

public class ClassReader {
    public ClassReader(byte[] classFile) {}

    public native void accept(ClassVisitor visitor, int options);
}

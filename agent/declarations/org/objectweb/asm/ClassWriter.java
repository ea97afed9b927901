package org.objectweb.asm;

public class ClassWriter extends ClassVisitor {
    public ClassWriter(ClassReader reader, int flags) {
        super(0, null);
    }

    public native byte[] toByteArray();
}

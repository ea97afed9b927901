package org.objectweb.asm;

public abstract class ClassVisitor {
    protected ClassVisitor(int api, ClassVisitor next) {}

    public native MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] exceptions);
}

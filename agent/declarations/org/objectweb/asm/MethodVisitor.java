package org.objectweb.asm;

public abstract class MethodVisitor {
    protected MethodVisitor(int api, MethodVisitor next) {}

    public native void visitCode();

    public native void visitInsn(int opcode);

    public native void visitIntInsn(int opcode, int operand);

    public native void visitVarInsn(int opcode, int slot);

    public native void visitTypeInsn(int opcode, String type);

    public native void visitLdcInsn(Object value);

    public native void visitMethodInsn(int opcode, String owner, String name, String descriptor, boolean isInterface);

    public native void visitLabel(Label label);

    public native void visitTryCatchBlock(Label start, Label end, Label handler, String type);

    public native void visitFrame(int type, int localCount, Object[] locals, int stackCount, Object[] stack);

    public native void visitMaxs(int maxStack, int maxLocals);
}

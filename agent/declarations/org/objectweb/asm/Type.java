package org.objectweb.asm;

public final class Type {
    public static native Type[] getArgumentTypes(String descriptor);

    public native String getDescriptor();

    public native int getSize();
}

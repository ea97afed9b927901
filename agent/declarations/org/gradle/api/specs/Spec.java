package org.gradle.api.specs;

/** Declared only to compile against. The daemon has the real one. */
public interface Spec<T> {
    boolean isSatisfiedBy(T element);
}

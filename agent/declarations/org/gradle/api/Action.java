package org.gradle.api;

public interface Action<T> {
    void execute(T subject);
}

package org.gradle.api.provider;

public interface Provider<T> {
    T get();

    Provider<T> forUseAtConfigurationTime();
}

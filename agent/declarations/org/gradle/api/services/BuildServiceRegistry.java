package org.gradle.api.services;

import org.gradle.api.Action;
import org.gradle.api.provider.Provider;

public interface BuildServiceRegistry {
    Provider<?> registerIfAbsent(String name, Class<?> type, Action<Object> configure);
}

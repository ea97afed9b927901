package org.gradle.api.services;

public interface BuildServiceParameters {
    final class None implements BuildServiceParameters {}
}

package org.gradle.api.provider;

public interface ValueSourceParameters {}

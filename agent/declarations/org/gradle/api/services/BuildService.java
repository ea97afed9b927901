package org.gradle.api.services;

public interface BuildService<P extends BuildServiceParameters> {}

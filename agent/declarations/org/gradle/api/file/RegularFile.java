package org.gradle.api.file;

public interface RegularFile {}

package org.gradle.api.file;

public interface ConfigurableFileCollection {}

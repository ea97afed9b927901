package org.gradle.tooling.events;

public interface OperationResult {}

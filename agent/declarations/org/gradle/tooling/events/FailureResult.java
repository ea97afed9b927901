package org.gradle.tooling.events;

public interface FailureResult extends OperationResult {}

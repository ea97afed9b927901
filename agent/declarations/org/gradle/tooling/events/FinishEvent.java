package org.gradle.tooling.events;

public interface FinishEvent {
    OperationResult getResult();
}

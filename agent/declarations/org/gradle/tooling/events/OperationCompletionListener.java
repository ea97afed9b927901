package org.gradle.tooling.events;

public interface OperationCompletionListener {
    void onFinish(FinishEvent event);
}

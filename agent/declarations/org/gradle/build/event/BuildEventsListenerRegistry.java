package org.gradle.build.event;

import org.gradle.api.provider.Provider;

public interface BuildEventsListenerRegistry {
    void onTaskCompletion(Provider<?> listener);
}

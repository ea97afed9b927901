package org.gradle.api.invocation;

import java.io.File;
import org.gradle.api.Action;
import org.gradle.api.services.BuildServiceRegistry;

public interface Gradle {
    File getGradleUserHomeDir();

    BuildServiceRegistry getSharedServices();

    void beforeSettings(Action<Object> action);

    void settingsEvaluated(Action<Object> action);

    void buildFinished(Action<Object> action);
}

package org.gradle.api.provider;

import org.gradle.api.Action;
import org.gradle.api.file.FileContents;
import org.gradle.api.file.RegularFile;

public interface ProviderFactory {
    Provider<?> of(Class<?> type, Action<ValueSourceSpec<?>> configure);

    FileContents fileContents(Provider<RegularFile> file);
}

package org.gradle.api.file;

import org.gradle.api.provider.Provider;

public interface FileContents {
    Provider<byte[]> getAsBytes();
}

package org.gradle.api.file;

import java.io.File;
import org.gradle.api.provider.Provider;

public interface RegularFileProperty extends Provider<RegularFile> {
    void set(File file);
}

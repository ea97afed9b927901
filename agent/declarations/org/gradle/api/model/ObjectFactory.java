package org.gradle.api.model;

import org.gradle.api.file.RegularFileProperty;

public interface ObjectFactory {
    RegularFileProperty fileProperty();
}

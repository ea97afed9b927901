package org.gradle.api.provider;

public interface ValueSourceSpec<P extends ValueSourceParameters> {
    P getParameters();
}

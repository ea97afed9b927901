package org.gradle.api.provider;

import java.util.List;

public interface ListProperty<T> extends Provider<List<T>> {
    void set(Iterable<? extends T> elements);
}

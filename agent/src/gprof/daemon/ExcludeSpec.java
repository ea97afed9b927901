package gprof.daemon;

import java.io.Serializable;
import java.util.function.Predicate;
import org.gradle.api.specs.Spec;

/** Gradle's default excludes and gprof's. */
final class ExcludeSpec implements Spec<Object>, Serializable {
    private static final long serialVersionUID = 1;

    private final transient Spec<Object> defaults;
    private final transient Predicate<Object> isHidden;

    ExcludeSpec(Spec<Object> defaults, Predicate<Object> isHidden) {
        this.defaults = defaults;
        this.isHidden = isHidden;
    }

    @Override
    public boolean isSatisfiedBy(Object element) {
        return defaults.isSatisfiedBy(element) || isHidden.test(element);
    }

    /** If a task keeps this in a field, the configuration cache stores Gradle's own in its place. */
    private Object writeReplace() {
        return defaults;
    }
}

package gprof.daemon;

import gprof.Reflect;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.gradle.api.specs.Spec;

/**
 * Hides gprof's output folders from Gradle's file trees, in profiled and plain builds alike.
 *
 * Ant's list of default excludes can't do that: it matches a name at any depth, Gradle fails a
 * build in which it changes, and later versions deprecate it. So this extends the filter that
 * Gradle makes from that list, and matches whole paths.
 */
final class OutputFolders implements Predicate<Object> {
    private static final Pattern OWN_FILE = Pattern.compile("\\..*|([a-z-]+-)?profile-\\d.*|sanitized\\.collapsed|report\\.html");

    private final GradleInternals gradle;
    private volatile File installation;
    private volatile Set<File> folders = Collections.emptySet();
    private volatile Set<String> names = Collections.emptySet();

    OutputFolders(GradleInternals gradle) {
        this.gradle = gradle;
    }

    /** Reads the list that `capture/home.rs` keeps, and adds the default folder of this build. */
    void refresh(File gradleHome, File root) {
        installation = new File(gradleHome, "gprof");
        List<String> listed = lines(new File(installation, "outputs"));
        if (new File(root, ".profiles/.last-number").exists()) {
            listed.add(new File(root, ".profiles").getPath());
        }
        Set<File> found = new HashSet<>();
        Set<String> foundNames = new HashSet<>();
        for (String path : listed) {
            if (isGprofs(new File(path))) {
                found.add(canonical(new File(path)));
                Collections.addAll(foundNames, new File(path).getName(), canonical(new File(path)).getName());
            }
        }
        folders = found;
        names = foundNames;
    }

    /** A folder of another name, such as `build` or `reports`, may have got the user's files since it was marked. */
    private static boolean isGprofs(File folder) {
        if (!lines(new File(folder, ".gitignore")).equals(Collections.singletonList("*"))) {
            return false;
        }
        String[] foreign = folder.getName().equals(".profiles") ? null : folder.list((parent, name) -> !OWN_FILE.matcher(name).matches());
        return foreign == null || foreign.length == 0;
    }

    boolean contains(File folder) {
        return names.contains(folder.getName()) && folders.contains(canonical(folder)) && installation.exists();
    }

    /** Extends the excludes of a `PatternSpecFactory` and of the shared one. Both last as long as the daemon. */
    void hideFrom(Object factory) {
        try {
            extend(factory);
            extend(gradle.type("org.gradle.api.tasks.util.internal.PatternSpecFactory").getField("INSTANCE").get(null));
        } catch (ReflectiveOperationException | RuntimeException | LinkageError otherVersion) {
            // The hook tells the user if a task then sees the folder.
        }
    }

    private void extend(Object factory) {
        for (String field : new String[] {"defaultExcludeSpecCache", "defaultExcludeSpecs"}) {
            Object specs = Reflect.get(factory, field);
            if (specs instanceof Map && !(specs instanceof ExtendedSpecs)) {
                Reflect.set(factory, field, new ExtendedSpecs((Map<?, ?>) specs));
            }
        }
    }

    /** Takes a `FileTreeElement`. Names come first, because asking an archive's entry for its file unpacks it. */
    @Override
    public boolean test(Object element) {
        Object path = Reflect.get(element, "getRelativePath", "getSegments");
        String[] segments = path instanceof String[] ? (String[]) path : new String[0];
        for (int i = 0; i < segments.length; i++) {
            if (names.contains(segments[i]) && !element.getClass().getName().contains(".archive.")) {
                File folder = (File) Reflect.get(element, "getFile");
                for (int below = i + 1; below < segments.length && folder != null; below++) {
                    folder = folder.getParentFile();
                }
                if (folder != null && contains(folder)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static List<String> lines(File file) {
        try {
            return file.isFile() ? new ArrayList<>(Files.readAllLines(file.toPath())) : new ArrayList<>();
        } catch (IOException | RuntimeException unreadable) {
            return new ArrayList<>();
        }
    }

    private static File canonical(File file) {
        try {
            return file.getCanonicalFile();
        } catch (IOException unresolvable) {
            return file;
        }
    }

    /** Gradle refills its map when a settings script changes the excludes, so each read is extended. */
    @SuppressWarnings("serial")
    private final class ExtendedSpecs extends HashMap<Object, Object> {
        ExtendedSpecs(Map<?, ?> specs) {
            super(specs);
        }

        @Override
        @SuppressWarnings("unchecked")
        public Object get(Object key) {
            Object spec = super.get(key);
            return spec instanceof Spec && !folders.isEmpty() ? new ExcludeSpec((Spec<Object>) spec, OutputFolders.this) : spec;
        }
    }
}

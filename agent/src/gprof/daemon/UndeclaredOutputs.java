package gprof.daemon;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Queue;

/** Finds what a task that declares no outputs has written in its project's build folder. */
final class UndeclaredOutputs {
    /** No finding is about a quicker task. */
    private static final long SLOW_TASK_MS = 300;
    /** The search takes at most this share of the task's own time. */
    private static final long PARTS = 100;
    /** Gradle's and its plugins' own tasks fill these, with a great many files. */
    private static final List<String> SKIPPED = Arrays.asList("tmp", "classes", "kotlin", "intermediates", "reports", "test-results");

    private UndeclaredOutputs() {}

    /** The folder that holds all that was found, or null. */
    static Path writtenIn(File buildFolder, long startMs, long endMs) {
        if (buildFolder == null || endMs - startMs < SLOW_TASK_MS) {
            return null;
        }
        long deadline = System.currentTimeMillis() + (endMs - startMs) / PARTS;
        Queue<File> folders = new ArrayDeque<>(Collections.singleton(buildFolder));
        Path found = null;
        // A busy machine must not decide whether the first few folders are looked at.
        for (int count = 0; !folders.isEmpty() && (count < 32 || System.currentTimeMillis() < deadline); count++) {
            File folder = folders.remove();
            File[] files = folder.listFiles();
            for (File file : files == null ? new File[0] : files) {
                if (file.isDirectory()) {
                    if (folder != buildFolder || !SKIPPED.contains(file.getName())) {
                        folders.add(file);
                    }
                } else if (file.lastModified() >= startMs) {
                    found = around(found, folder.toPath());
                }
            }
        }
        return found;
    }

    private static Path around(Path known, Path other) {
        Path both = known == null ? other : known;
        while (!other.startsWith(both)) {
            both = both.getParent();
        }
        return both;
    }
}

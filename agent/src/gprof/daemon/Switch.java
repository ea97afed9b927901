package gprof.daemon;

import java.io.File;

/** Whether a build is to be profiled. `capture/home.rs` and `capture/run.rs` write what it reads. */
final class Switch {
    private Switch() {}

    /** Before Gradle 8 a sync runs buildSrc as a build of its own. */
    static File projectOf(File root) {
        if (root.getName().equals("buildSrc")) {
            for (String name : new String[] {"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}) {
                if (new File(root.getParentFile(), name).exists()) {
                    return root.getParentFile();
                }
            }
        }
        return root;
    }

    /** The link to the gprof that wants this build, or null if none does. */
    static File binaryFor(File gradleHome, File root) {
        String run = System.getenv("GPROF_RUN");
        if (run != null && new File(run).isAbsolute() && new File(run).isDirectory()) {
            return new File(run, "binary");
        }
        String key = Digest.of("SHA-256", root.getPath()).setBit(256).toString(16).substring(1);
        return new File(gradleHome, "gprof/projects/" + key).exists() ? new File(gradleHome, "gprof/binary") : null;
    }
}

package gprof.daemon;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.text.Normalizer;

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
    static File binaryFor(String run, File gradleHome, File root) {
        if (run != null && new File(run).isAbsolute() && new File(run).isDirectory()) {
            return new File(run, "binary");
        }
        String key = Digest.of("SHA-256", root.getPath()).setBit(256).toString(16).substring(1);
        File markers = new File(gradleHome, "gprof/projects");
        boolean enabled = new File(markers, key).exists() || !"Linux".equals(System.getProperty("os.name")) && isListed(markers, root);
        return enabled ? new File(gradleHome, "gprof/binary") : null;
    }

    /**
     * Whether a marker names this folder in another spelling: with other accents or letter case, or through a junction or
     * a drive letter. Only a folder of the same name is looked at, since another may be on a server that does not answer.
     */
    private static boolean isListed(File markers, File root) {
        File[] all = markers.listFiles();
        for (File marker : all == null ? new File[0] : all) {
            try {
                Path listed = Paths.get(new String(Files.readAllBytes(marker.toPath()), StandardCharsets.UTF_8));
                Path real = root.toPath().toRealPath();
                if ((real.getFileName() == null || name(listed).equalsIgnoreCase(name(real))) && Files.isSameFile(listed, real)) {
                    return true;
                }
            } catch (IOException | InvalidPathException gone) {
                // Another marker may name it.
            }
        }
        return false;
    }

    private static String name(Path path) {
        return Normalizer.normalize(String.valueOf(path.getFileName()), Normalizer.Form.NFC);
    }
}

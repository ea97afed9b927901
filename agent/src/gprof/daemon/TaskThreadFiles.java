package gprof.daemon;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/** Reads files on Gradle's task threads. Gradle leaks some of those, and `Files` would leave a cache of buffers in each. */
final class TaskThreadFiles {
    private TaskThreadFiles() {}

    static BufferedReader open(File file) throws IOException {
        return new BufferedReader(new InputStreamReader(new FileInputStream(file), StandardCharsets.UTF_8));
    }
}

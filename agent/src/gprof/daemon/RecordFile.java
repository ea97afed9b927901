package gprof.daemon;

import gprof.Hook;
import java.io.BufferedWriter;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * A file of one record to a line. Gradle's threads only queue records; the agent's thread writes
 * them, so a slow disk holds up no task and memory stays flat.
 */
final class RecordFile {
    private final Queue<Object> queue = new ConcurrentLinkedQueue<>();
    private volatile boolean closed;
    private Writer file;

    synchronized boolean open(File path) {
        try {
            file = new BufferedWriter(new OutputStreamWriter(new FileOutputStream(path), StandardCharsets.UTF_8), 1 << 16);
        } catch (IOException unwritable) {
            closed = true;
        }
        return !closed;
    }

    void add(Object record) {
        if (!closed) {
            queue.add(record);
        }
    }

    synchronized void flush() {
        try {
            for (Object record = queue.poll(); record != null && file != null; record = queue.poll()) {
                // A recording spells paths with slashes on every system.
                file.append(Hook.IS_WINDOWS ? record.toString().replace("\\\\", "/") : record.toString()).append('\n');
            }
            if (file != null) {
                file.flush();
            }
        } catch (IOException full) {
            closed = true;
            queue.clear();
        }
    }

    synchronized void close() {
        closed = true;
        flush();
        try {
            if (file != null) {
                file.close();
            }
        } catch (IOException full) {
            // The reader sees that the file is cut.
        }
        file = null;
    }
}

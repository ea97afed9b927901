package gprof;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A running `gprof hook`. It gets two JSON lines, one to start and one to stop, and answers each
 * with lines of text that end in "ok". No method waits longer than it is told to.
 */
public final class Hook {
    public static final boolean IS_WINDOWS = File.separatorChar == '\\';
    private static final String EXITED = "\0";

    private final Process process;
    private final BlockingQueue<String> answers = new LinkedBlockingQueue<>(1000);

    public Hook(File binary, String job, Json request) throws IOException {
        this(binary, job, request, Collections.emptyMap());
    }

    public Hook(File binary, String job, Json request, Map<String, String> variables) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(program(binary), "hook", job);
        builder.environment().putAll(variables);
        process = builder.redirectError(new File(IS_WINDOWS ? "NUL" : "/dev/null")).start();
        inBackground(() -> talk(request.put("agent_version", Generated.VERSION)));
    }

    /** A message can be longer than a pipe holds, so the caller's thread writes none. */
    private static void inBackground(Runnable work) {
        Thread thread = new Thread(work, "gprof hook");
        thread.setDaemon(true);
        thread.start();
    }

    /** A link needs a privilege on Windows, so there `binary` is a file that holds the path. */
    private static String program(File binary) throws IOException {
        return IS_WINDOWS ? new String(Files.readAllBytes(binary.toPath()), StandardCharsets.UTF_8) : binary.getPath();
    }

    private void talk(Json request) {
        try (BufferedReader lines = new BufferedReader(
                new InputStreamReader(process.getInputStream(), StandardCharsets.UTF_8))) {
            send(request);
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                if (line.startsWith("jcmd ")) {
                    Diagnostics.run(line.substring("jcmd ".length()));
                } else {
                    answers.offer(line);
                }
            }
        } catch (IOException gone) {
            // The same as an end of file.
        } finally {
            answers.offer(EXITED);
        }
    }

    private void send(Json message) {
        try {
            OutputStream input = process.getOutputStream();
            input.write((message + "\n").getBytes(StandardCharsets.UTF_8));
            input.flush();
        } catch (IOException gone) {
            // The missing answer tells the caller.
        }
    }

    /** Sends the last message without waiting for its answer. */
    public void finish(Json message) {
        inBackground(() -> {
            send(message);
            try {
                process.getOutputStream().close();
            } catch (IOException gone) {
                // As above.
            }
        });
    }

    /** The lines before the next "ok", or null if the hook exited first. */
    public List<String> answer(int seconds) throws TimeoutException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
        List<String> lines = new ArrayList<>();
        // A cancelled build's thread is interrupted, and still has a profile to wait for.
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    long left = deadline - System.nanoTime();
                    String line = left > 0 ? answers.poll(left, TimeUnit.NANOSECONDS) : null;
                    if (line == null) {
                        throw new TimeoutException();
                    } else if (line.equals("ok") || line.equals(EXITED)) {
                        return line.equals("ok") ? lines : null;
                    }
                    lines.add(line);
                } catch (InterruptedException cancelled) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    public void kill() {
        process.destroyForcibly();
    }
}

package gprof.daemon;

import static gprof.daemon.Failures.hasCause;

import gprof.Hook;
import gprof.Json;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One profiled build: the messages to and from its hook, `capture/build_hook.rs`. */
final class Recording {
    static final String HOW_TO_MOVE = "set profiler_output_location in gprof.toml to a folder outside the project";
    private static final Pattern OUTPUT_FILE = Pattern.compile("-profile-[-\\d]+\\.(details|collapsed|jfr|timeline|summary|sources|inputs)|\\.last-number|\\.history-lock|\\.fingerprints.[0-9a-f]{16}");
    private static final int START_SECONDS = 15;
    private static final int STOP_SECONDS = 30;

    private final File binary;
    private final Hook hook;
    private final Timeline timeline;
    private final WaitSampler waits;
    private boolean failed;

    private Recording(File binary, Hook hook, Timeline timeline, boolean sampleWaits) {
        this.binary = binary;
        this.hook = hook;
        this.timeline = timeline;
        this.waits = sampleWaits ? new WaitSampler(timeline) : null;
    }

    /** Null if the hook does not record; the user has been told why. */
    static Recording start(File binary, String run, File home, File root, List<?> tasks, boolean newDaemon, GradleInternals gradle, Timeline timeline) {
        long start = System.currentTimeMillis();
        Json request = new Json()
            .put("root", root)
            .put("gradle_home", home)
            .put("tasks", tasks)
            .put("start_ms", timeline.startMs)
            .put("gradle_version", gradle.version())
            .put("java_version", System.getProperty("java.version"))
            .put("new_daemon", newDaemon)
            .put("watches_files", hasThread("File watcher"))
            .put("from_tooling_api", isToolingRequest())
            .put("properties", presentOf("idea.sync.active", "idea.active", "eclipse.application",
                "gprof.sync.as.idea", "gprof.sync.as.eclipse", "gprof.sync.as.vscode", "gprof.sync.continues"));
        Hook hook;
        try {
            hook = new Hook(binary, "build", request, Collections.singletonMap(RunVariable.NAME, run == null ? "" : run));
        } catch (IOException gone) {
            say("no profile: the gprof binary is gone or can't run; reinstall it and run `gprof enable`, or delete init.d/gprof.gradle in the Gradle user home");
            return null;
        }
        List<String> answer = await(hook, START_SECONDS, binary);
        if (answer == null || !answer.contains("recording")) {
            hook.finish(new Json());
            return null;
        }
        boolean wanted = false;
        for (String line : answer) {
            wanted |= line.startsWith("timeline ") && timeline.open(new File(line.substring("timeline ".length())));
        }
        String key = value(answer, "fingerprint-key ");
        if (wanted && key != null) {
            Secrets secrets = new Secrets(key, new File(value(answer, "tracked ")));
            Fingerprints fingerprints = new Fingerprints(new File(value(answer, "fingerprint-store ")), root, home, secrets);
            timeline.fingerprints = fingerprints.store.file.open(new File(value(answer, "fingerprints "))) ? fingerprints : null;
        }
        timeline.add("flags", flagsOf(tasks, gradle));
        timeline.profilerTook(start, System.currentTimeMillis());
        return new Recording(binary, hook, timeline, wanted);
    }

    /** Gradle lists the tasks' options among the tasks. Only their kinds are kept, since a value can be a secret. */
    private static Set<String> flagsOf(List<?> tasks, GradleInternals gradle) {
        Set<String> flags = new TreeSet<>();
        for (Object word : tasks) {
            String name = word.toString().split("=", 2)[0];
            if (name.startsWith("--")) {
                flags.add(name.equals("--tests") || name.equals("--rerun") ? name.substring(2) : "task-option");
            }
        }
        if (gradle.refreshesDependencies) {
            flags.add("refresh-dependencies");
        }
        return flags;
    }

    private static String value(List<String> answer, String word) {
        return answer.stream().filter(line -> line.startsWith(word)).map(line -> line.substring(word.length())).findFirst().orElse(null);
    }

    boolean hasTimeline() {
        return waits != null;
    }

    /** `times` are the start and the end of each stretch that gprof's scripts took. */
    void noteOwnCost(List<Long> times) {
        for (int i = 0; i + 1 < times.size(); i += 2) {
            timeline.profilerTook(times.get(i), times.get(i + 1));
        }
    }

    void noteFailure() {
        failed = true;
    }

    /** Returns the nanoseconds until the next tick, or 0 for none. */
    long tick() {
        return waits == null ? 0 : waits.tick();
    }

    /**
     * Without `startMs`, the root operation's, the outcome is known only if a task failed. Returns
     * whether a task ran because gprof's files had changed.
     */
    boolean finish(Long startMs, Object failure, GradleInternals gradle) {
        long end = System.currentTimeMillis();
        if (waits != null) {
            waits.finish();
        }
        hasCause(failure, this::noteCacheProblems);
        timeline.close();
        String outcome = failure != null || failed ? "failure" : startMs != null ? "success" : "unknown";
        boolean cancelled = gradle.wasCancelled() || hasCause(failure, cause -> cause.getClass().getName().endsWith("BuildCancelledException"));
        hook.finish(new Json()
            .put("start_ms", startMs)
            .put("end_ms", end)
            .put("outcome", cancelled ? "cancelled" : outcome)
            .put("configuration_cache", gradle.cacheRequested == null ? "hit" : gradle.cacheRequested ? "miss" : "off")
            .put("cores", Runtime.getRuntime().availableProcessors())
            .put("single_use", gradle.isSingleUse)
            .put("max_workers", gradle.maxWorkers)
            .put("parallel", gradle.parallel)
            .put("parallel_models", gradle.parallelModels)
            .put("isolated_projects", gradle.isolatedProjects)
            .put("properties", gradle.commandLineProperties(timeline.startParameter)));
        List<String> answer = await(hook, STOP_SECONDS, binary);
        if (hasCause(failure, cause -> OUTPUT_FILE.matcher(String.valueOf(cause.getMessage())).find())) {
            say("the build's failure names one of gprof's files; delete them and " + HOW_TO_MOVE);
        }
        if (!timeline.hasFlightRecorder && hasCause(failure, cause -> "Profiler already started".equals(cause.getMessage()))) {
            say("the build could not start async-profiler, and gprof was the cause; in gprof.toml, set "
                + "backend = \"jfr\" if it starts it in the daemon, or forks = false if in a worker");
        }
        return answer != null && answer.contains("output-is-input");
    }

    /** Only their number and their report's name are kept, since a failure's message can hold anything. */
    private boolean noteCacheProblems(Throwable failure) {
        boolean isOfCache = failure.getClass().getName().endsWith("ConfigurationCacheProblemsException");
        Matcher count = Pattern.compile("(\\d{1,9}) problems? (was|were) found").matcher(isOfCache ? String.valueOf(failure.getMessage()) : "");
        boolean found = count.find();
        if (found) {
            timeline.add("cache_problems", Integer.valueOf(count.group(1)));
            Matcher report = Pattern.compile("/(\\w+)/configuration-cache-report\\.html").matcher(failure.getMessage());
            if (report.find()) {
                timeline.add("cache_report", report.group(1));
            }
        }
        return found;
    }

    private static List<String> await(Hook hook, int seconds, File binary) {
        try {
            List<String> answer = hook.answer(seconds);
            if (answer == null) {
                say("no profile: its hook ended early; the next build recovers what was recorded");
                stopAbandonedProfiler(binary);
            }
            for (String line : answer == null ? Collections.<String>emptyList() : answer) {
                if (line.startsWith("say ")) {
                    say(line.substring("say ".length()));
                }
            }
            return answer;
        } catch (TimeoutException hung) {
            hook.kill();
            say("no profile: its hook did not answer in " + seconds + " s and was ended; run `gprof status`");
            stopAbandonedProfiler(binary);
            return null;
        }
    }

    /** A profiler that samples with signals must not meet the file watcher of a later build. */
    private static void stopAbandonedProfiler(File binary) {
        Hook hook = null;
        try {
            hook = new Hook(binary, "halt", new Json());
            hook.answer(2);
            hook.finish(new Json());
        } catch (IOException gone) {
            // The next build tries again.
        } catch (TimeoutException hung) {
            hook.kill();
        }
    }

    static void say(String message) {
        System.err.println("gprof: " + message);
    }

    private static boolean hasThread(String prefix) {
        ThreadGroup group = Thread.currentThread().getThreadGroup();
        while (group.getParent() != null) {
            group = group.getParent();
        }
        Thread[] threads = new Thread[group.activeCount() * 2 + 16];
        for (int i = group.enumerate(threads) - 1; i >= 0; i--) {
            if (threads[i].getName().startsWith(prefix)) {
                return true;
            }
        }
        return false;
    }

    private static boolean isToolingRequest() {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String name = frame.getClassName();
            if (name.startsWith("org.gradle.") && (name.contains("BuildModelActionRunner") || name.contains("ClientProvided"))) {
                return true;
            }
        }
        return false;
    }

    private static List<String> presentOf(String... names) {
        List<String> present = new ArrayList<>();
        for (String name : names) {
            if (!System.getProperty(name, "false").equals("false")) {
                present.add(name);
            }
        }
        return present;
    }
}

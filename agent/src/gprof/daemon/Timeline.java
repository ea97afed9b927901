package gprof.daemon;

import gprof.Json;
import gprof.Reflect;
import java.io.File;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** One build's `.timeline`, as `formats/timeline.rs` reads it. */
final class Timeline {
    private static final long BRIEF_MS = 2;
    private static final long ANNOUNCED_MS = 100;
    private static final Set<OperationKind> ANNOUNCED =
        EnumSet.of(OperationKind.CONFIGURATION, OperationKind.PROJECT, OperationKind.EXECUTION, OperationKind.TASK);
    private static final String[] COMPILER_PLUGIN_PATHS = {"options.annotationProcessorPath", "pluginClasspath"};

    /** An operation that has started and not yet finished. */
    private static final class Open {
        /** The nearest ancestor of a kind that is recorded. */
        Open parent;
        Long id;
        Long parentId;
        OperationKind kind;
        BusyThread thread;
        /** The operation of the task that it is or belongs to. */
        Object task;
        CacheTraffic traffic;
        /** Likewise, of the resolution of dependencies. */
        Object resolution;
        /** The script whose code it runs. */
        String script;
        /** Gradle reports tests from another JVM, on whichever thread hears of them. */
        boolean isTest;
        /** A class's tests, by the empty name; or those of a JVM that have no class around them, by their class. */
        Map<String, TestCases> cases;
        volatile boolean hasRecordedChild;
        /** Until its start has been written, if that is of use after the daemon's death. */
        Object unannounced;
        long startMs;
    }

    final long startMs = System.currentTimeMillis();
    final Map<Thread, BusyThread> threads = new ConcurrentHashMap<>();
    volatile boolean sawScripts;
    volatile boolean hasFlightRecorder;
    /** Null unless the hook asks for them. */
    volatile Fingerprints fingerprints;
    /** The root build's. On a cache hit only a task leads to it, and only while tasks run. */
    volatile Object startParameter;
    private final Map<Long, Open> open = new ConcurrentHashMap<>();
    private final WorkerProcesses workers = new WorkerProcesses();
    private final Registrations registrations = new Registrations();
    private final Repositories repositories = new Repositories();
    private final MissingOperations missing = new MissingOperations();
    private final Set<String> scripts = ConcurrentHashMap.newKeySet();
    private final Set<File> buildFolders = ConcurrentHashMap.newKeySet();
    private final Set<Object> compilerJars = ConcurrentHashMap.newKeySet();
    private final RecordFile file = new RecordFile();
    private final AtomicInteger started = new AtomicInteger();
    private final AtomicLong unusedId = new AtomicLong(1L << 52);
    private volatile boolean tasksBegan;

    Timeline() {
        // The build's own thread is inside operations that began before we listened.
        currentThread().operations.incrementAndGet();
    }

    boolean open(File path) {
        // The hook keeps Flight Recorder's settings in the recording's folder.
        hasFlightRecorder = new File(path.getParentFile(), "samples.jfc").exists();
        return file.open(path);
    }

    void add(String type, Object record) {
        file.add(new Json().put(type, record));
    }

    void flush() {
        announceLongOperations();
        file.flush();
        if (fingerprints != null) {
            fingerprints.store.file.flush();
        }
    }

    /** An operation is written when it ends, which a killed daemon never sees. */
    private void announceLongOperations() {
        long now = System.currentTimeMillis();
        for (Open entry : open.values()) {
            if (entry.unannounced != null && now - entry.startMs >= ANNOUNCED_MS) {
                add("began", OperationFacts.atStart(entry.kind, entry.unannounced, new Json().put("id", entry.id).put("parent", entry.parentId)
                    .put("kind", entry.kind.label).put("thread", entry.thread.id).put("start_ms", entry.startMs)));
                entry.unannounced = null;
            }
        }
    }

    void close() {
        if (sawScripts) {
            add("registrations", registrations.all());
        }
        missing.addTo(this);
        add("complete", true);
        file.close();
        if (fingerprints != null) {
            fingerprints.close();
        }
    }

    void noteScripts(StackTraceElement[] trace) {
        for (StackTraceElement frame : trace) {
            String file = frame.getFileName();
            if (file != null && file.endsWith(".gradle") && new File(file).isAbsolute()) {
                script(frame.getClassName().split("\\$", 2)[0], file);
            }
        }
    }

    void script(String className, String path) {
        if (scripts.add(className)) {
            add("script", new Json().put("class", className).put("path", path));
        }
    }

    void buildFolder(File folder) {
        if (folder != null && buildFolders.add(folder)) {
            add("build_folder", folder);
        }
    }

    void profilerTook(long sinceMs, long untilMs) {
        add("operation", new Json().put("id", 0).put("kind", "profiler").put("thread", currentThread().id)
            .put("start_ms", sinceMs).put("end_ms", Math.max(sinceMs, untilMs)));
    }

    /** Returns how many operations have started. */
    int started(Object operation) {
        Open entry = describe(operation);
        if (!entry.isTest) {
            entry.thread = currentThread();
            entry.thread.operations.incrementAndGet();
        }
        if (entry.kind == OperationKind.WORK) {
            workers.started(entry.id, Reflect.get(operation, "getDetails"), entry.task);
        }
        if (ANNOUNCED.contains(entry.kind)) {
            entry.unannounced = operation;
            entry.startMs = System.currentTimeMillis();
        }
        if (entry.kind == OperationKind.TASK && !tasksBegan) {
            startParameter = Reflect.get(operation, "getDetails", "getTask", "project", "gradle", "getRoot", "getStartParameter");
            tasksBegan = true;
        }
        sawScripts |= entry.kind == OperationKind.PROJECT;
        open.put(entry.id, entry);
        return started.incrementAndGet();
    }

    void finished(Object operation, Object event) {
        Open entry = open.remove(Reflect.number(operation, "getId", "getId"));
        if (entry == null) {
            entry = describe(operation);
            entry.thread = currentThread();
        } else if (entry.thread != null) {
            entry.thread.operations.decrementAndGet();
        }
        if (!missing.isReal(entry.kind, operation, event) || entry.kind == null) {
            if (entry.isTest) {
                noteTest(entry, operation, event);
            }
            return;
        }
        if (entry.kind == OperationKind.BUILD_CACHE && entry.traffic != null) {
            entry.traffic.add(operation, Reflect.get(event, "getResult"));
        } else if (entry.kind == OperationKind.SNAPSHOT) {
            noteCompilerJars(Reflect.get(event, "getResult", "getBeforeExecutionState", "get", "getInputFileProperties"));
            if (fingerprints != null) {
                fingerprints.add(OperationFacts.taskPath(entry.task), Reflect.get(event, "getResult"));
            }
        }
        long start = time(entry, event, "getStartTime");
        long end = Math.max(start, time(entry, event, "getEndTime"));
        if (entry.kind.skippedWhenBrief && end - start < BRIEF_MS && !entry.hasRecordedChild) {
            return;
        }
        Long id = entry.id;
        Json record = new Json().put("id", id).put("parent", entry.parentId).put("kind", entry.kind.label)
            .put("thread", entry.thread == null ? null : (Long) entry.thread.id)
            .put("start_ms", start).put("end_ms", end);
        if (entry.kind == OperationKind.WORK) {
            record.put("worker", workers.finished(entry.id));
        } else if (entry.kind == OperationKind.TASK) {
            entry.traffic.addTo(record);
            registrations.taskEnded(OperationFacts.taskPath(operation));
        } else if (entry.kind == OperationKind.TEST_CLASS) {
            entry.cases.getOrDefault("", new TestCases()).addTo(record);
        } else if (entry.kind == OperationKind.TEST_PROCESS) {
            entry.cases.forEach((name, cases) -> add("operation", cases.addTo(cases.addSpanTo(new Json()
                .put("id", unusedId.decrementAndGet()).put("parent", id).put("kind", OperationKind.TEST_CLASS.label).put("name", name)))));
        } else if (entry.kind == OperationKind.DOWNLOAD) {
            record.put("repository", repositories.nameOf(Reflect.text(operation, "getDetails", "getLocation"), entry.resolution));
        }
        OperationFacts.add(entry.kind, operation, event, record, this);
        add("operation", record);
        if (entry.parent != null) {
            entry.parent.hasRecordedChild = true;
        }
    }

    /** The daemon hears of a test a little late, so the clock of the test's JVM is better. */
    private static long time(Open entry, Object event, String getter) {
        Long own = entry.isTest ? Reflect.number(event, "getResult", "getResult", getter) : null;
        return own != null && own > 0 ? own : Reflect.number(event, getter);
    }

    private static void noteTest(Open entry, Object operation, Object event) {
        Object test = Reflect.get(operation, "getDetails", "getTestDescriptor");
        if (entry.parent != null && entry.parent.cases != null && !Reflect.is(test, "isComposite")) {
            String name = entry.parent.kind == OperationKind.TEST_CLASS ? "" : String.valueOf(Reflect.text(test, "getClassName"));
            long start = time(entry, event, "getStartTime");
            entry.parent.cases.computeIfAbsent(name, any -> new TestCases()).add(operation, start, Math.max(start, time(entry, event, "getEndTime")));
        }
    }

    /** They are taken from the task's hashed inputs, since asking the task could resolve a configuration. */
    private void noteCompilerJars(Object inputs) {
        for (String property : inputs instanceof Map ? COMPILER_PLUGIN_PATHS : new String[0]) {
            for (Object path : Reflect.each(((Map<?, ?>) inputs).get(property), "getRootHashes", "keySet")) {
                if (path.toString().endsWith(".jar") && compilerJars.add(path)) {
                    add("compiler_jar", new Json().put("file", path));
                }
            }
        }
    }

    /**
     * Gradle says in a log line, and before 8.9 nowhere else, why it can't reuse its cache. From 8.12 it
     * also warns, with that cache off, of a task that the cache would refuse.
     */
    void progress(Object operationId, Object event) {
        Object details = Reflect.get(event, "getDetails");
        String type = details == null ? "" : details.getClass().getName();
        if (type.endsWith("DeprecatedUsageProgressDetails") && String.valueOf(Reflect.text(details, "getSummary")).contains("at execution time")) {
            Open entry = open.get(Reflect.number(operationId, "getId"));
            if (entry != null && entry.task != null) {
                add("uses_project", OperationFacts.taskPath(entry.task));
            }
        } else if (type.endsWith("CodeApplicationsProgressDetails")) {
            missing.noteSums(details);
        } else if (tasksBegan && type.endsWith(".LogEvent")) {
            Open entry = open.get(Reflect.number(operationId, "getId"));
            if (entry != null && entry.task != null) {
                KotlinTasks.logged(details, entry.task, this);
            }
        } else if (type.endsWith(".LogEvent")) {
            String message = String.valueOf(Reflect.text(details, "getMessage"));
            int because = message.indexOf(" cannot be reused because ");
            if (because > 0 && message.substring(0, because).contains("configuration")) {
                add("cache_miss_reason", message.substring(because + " cannot be reused because ".length()));
            }
        }
    }

    private Open describe(Object operation) {
        Open entry = new Open();
        entry.id = Reflect.number(operation, "getId", "getId");
        entry.kind = OperationKind.of(operation);
        entry.isTest = entry.kind == OperationKind.TEST_PROCESS;
        entry.parentId = Reflect.number(operation, "getParentId", "getId");
        Open parent = entry.parentId == null ? null : open.get(entry.parentId);
        if (parent != null) {
            entry.parent = parent.kind == null ? parent.parent : parent;
            entry.parentId = parent.kind == null ? parent.parentId : parent.id;
            entry.task = parent.task;
            entry.traffic = parent.traffic;
            entry.resolution = parent.resolution;
            entry.script = parent.script;
        }
        if (entry.kind != null) {
            entry.script = registrations.started(entry.kind, operation, entry.script);
        }
        // The kind is settled before there are children, so that they name a parent that is recorded.
        OperationKind around = entry.parent == null ? null : entry.parent.kind;
        if (entry.isTest && !OperationFacts.testName(operation).startsWith("Gradle Test Executor")) {
            boolean isClass = around == OperationKind.TEST_PROCESS && OperationFacts.testClass(operation) != null;
            entry.kind = isClass ? OperationKind.TEST_CLASS : null;
        } else if (entry.kind == OperationKind.TASK_REGISTRATION || entry.kind == OperationKind.TRANSFORM && around == OperationKind.TRANSFORM) {
            entry.kind = null;
        } else if (entry.kind == OperationKind.TASK) {
            entry.task = operation;
            entry.traffic = new CacheTraffic();
        } else if (entry.kind == OperationKind.TRANSFORM) {
            // A transform that runs for a task has cache entries of its own.
            entry.traffic = null;
        } else if (entry.kind == OperationKind.RESOLUTION) {
            entry.resolution = operation;
        }
        if (entry.isTest && entry.kind != null) {
            entry.cases = new ConcurrentHashMap<>();
        }
        // A brief parent is dropped unless it knows of a child, and this one may outlive it.
        if (entry.parent != null && entry.kind != null && !entry.kind.skippedWhenBrief) {
            entry.parent.hasRecordedChild = true;
        }
        return entry;
    }

    private BusyThread currentThread() {
        Thread thread = Thread.currentThread();
        BusyThread busy = threads.get(thread);
        if (busy == null) {
            busy = new BusyThread(thread);
            threads.put(thread, busy);
            add("thread", new Json().put("id", busy.id).put("name", thread.getName()));
        }
        return busy;
    }
}

package gprof.daemon;

import gprof.Json;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Records what busy threads wait for, without signals: those would kill Gradle's file watcher.
 * Walking a stack stops the whole JVM for a moment, so it is done only for a thread that does not
 * run, and not again while that thread's CPU time stands still.
 *
 * <p>Flight Recorder can't walk most stacks of Groovy code that only the quick compiler has
 * compiled. In such a JVM, threads that run Groovy are recorded here too.
 */
final class WaitSampler {
    private static final long TICK_NANOS = 20_000_000;
    private static final long LONGEST_TICK_NANOS = 200_000_000;
    /** Ticks stretch so that they take no more than one part in this many of the time. */
    private static final int COST_DIVISOR = 50;
    private static final long SCRIPT_SEARCH_MS = 200;
    private static final int MOST_FRAMES = 2048;
    private static final int GROOVY_FRAMES_SEARCHED = 40;
    /** Stacks are kept in the daemon's heap, at about a kilobyte each. */
    private static final int MOST_STACKS_FOR_RUNS = 5000;

    private final ThreadMXBean jvm = ManagementFactory.getThreadMXBean();
    private final Timeline timeline;
    private final boolean recordsRuns;
    private final Map<StackTraceElement, Integer> frames = new HashMap<>();
    private final Map<List<Integer>, Integer> stacks = new HashMap<>();
    private long previousMs = System.currentTimeMillis();
    private long scriptSearchMs = previousMs;
    private long usualCost;
    private boolean finished;

    WaitSampler(Timeline timeline) {
        this.timeline = timeline;
        recordsRuns = timeline.hasFlightRecorder && ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
            .anyMatch(argument -> argument.matches("-XX:TieredStopAtLevel=[1-3]"));
    }

    /** Returns the nanoseconds until the next tick. */
    synchronized long tick() {
        if (finished) {
            return 0;
        }
        long now = Math.max(previousMs, System.currentTimeMillis());
        // On a cache hit no script is applied, so only stacks tell which file a script class is.
        boolean searchScripts = !timeline.sawScripts && now - scriptSearchMs >= SCRIPT_SEARCH_MS;
        scriptSearchMs = searchScripts ? now : scriptSearchMs;
        List<BusyThread> toWalk = new ArrayList<>();
        Set<BusyThread> stalled = new HashSet<>();
        for (BusyThread busy : timeline.threads.values()) {
            if (busy.operations.get() <= 0) {
                busy.cpuNanos = -1;
                endWait(busy);
                continue;
            }
            long cpu = jvm.getThreadCpuTime(busy.id);
            long used = cpu < 0 || busy.cpuNanos < 0 ? Long.MAX_VALUE : cpu - busy.cpuNanos;
            busy.cpuNanos = cpu;
            busy.usedNanos = used == Long.MAX_VALUE ? -1 : used;
            if (used < (now - previousMs) * 250_000) {
                stalled.add(busy);
            }
            if (used == 0 && busy.stack >= 0) {
                busy.waitEndMs = now;
            } else if (searchScripts || recordsRuns || busy.thread.getState() != Thread.State.RUNNABLE
                    || stalled.contains(busy) && isInNative(busy)) {
                toWalk.add(busy);
            } else {
                endWait(busy);
            }
        }
        long cost = walk(toWalk, stalled, now);
        previousMs = now;
        timeline.flush();
        usualCost = (usualCost * 7 + cost) / 8;
        return Math.min(LONGEST_TICK_NANOS, Math.max(TICK_NANOS, usualCost * COST_DIVISOR));
    }

    synchronized void finish() {
        finished = true;
        timeline.threads.values().forEach(this::endWait);
    }

    /** Returns what the walk cost in nanoseconds. */
    private long walk(List<BusyThread> threads, Set<BusyThread> stalled, long now) {
        if (threads.isEmpty()) {
            return 0;
        }
        long start = System.nanoTime();
        ThreadInfo[] infos = jvm.getThreadInfo(threads.stream().mapToLong(busy -> busy.id).toArray(), MOST_FRAMES);
        // Far more than a walk takes means that it queued behind a collection or for a core.
        long cost = Math.min(System.nanoTime() - start, 500_000L * threads.size());
        for (int i = 0; i < infos.length; i++) {
            BusyThread busy = threads.get(i);
            StackTraceElement[] trace = infos[i] == null ? new StackTraceElement[0] : infos[i].getStackTrace();
            timeline.noteScripts(trace);
            String state = trace.length == 0 ? null : waitState(infos[i], stalled.contains(busy));
            int stack = state == null ? -1 : intern(trace);
            if (stack != busy.stack) {
                endWait(busy);
                busy.stack = stack;
                busy.state = state;
                busy.waitStartMs = previousMs;
            }
            busy.waitEndMs = now;
            if (state == null && recordsRuns && busy.usedNanos > 0 && stacks.size() < MOST_STACKS_FOR_RUNS && isGroovy(trace)) {
                timeline.add("run", new Json().put("thread", busy.id).put("start_ms", previousMs).put("end_ms", now)
                    .put("cpu_us", Math.min(busy.usedNanos / 1000, Integer.MAX_VALUE)).put("stack", intern(trace)));
            }
        }
        return cost;
    }

    private static boolean isGroovy(StackTraceElement[] leafFirst) {
        return Arrays.stream(leafFirst).limit(GROOVY_FRAMES_SEARCHED).map(StackTraceElement::getClassName)
            .anyMatch(name -> name.startsWith("org.codehaus.groovy.") || name.startsWith("groovy.")
                // A linked call site goes from a script to Gradle through hidden frames alone.
                || name.startsWith("org.gradle.groovy.scripts."));
    }

    private boolean isInNative(BusyThread busy) {
        ThreadInfo info = jvm.getThreadInfo(busy.id);
        return info != null && info.isInNative();
    }

    /** Null for a thread that runs, or would if it had a core. */
    private static String waitState(ThreadInfo info, boolean stalled) {
        switch (info.getThreadState()) {
            case BLOCKED:
                return "blocked";
            case WAITING:
            case TIMED_WAITING:
                return "waiting";
            default:
                return stalled && info.isInNative() ? "native" : null;
        }
    }

    private void endWait(BusyThread busy) {
        if (busy.stack >= 0) {
            timeline.add("wait", new Json().put("thread", busy.id).put("start_ms", busy.waitStartMs)
                .put("end_ms", busy.waitEndMs).put("state", busy.state).put("stack", busy.stack));
            busy.stack = -1;
        }
    }

    private int intern(StackTraceElement[] leafFirst) {
        List<Integer> stack = new ArrayList<>(leafFirst.length);
        for (int i = leafFirst.length - 1; i >= 0; i--) {
            stack.add(frames.computeIfAbsent(leafFirst[i], frame -> {
                timeline.add("frame", new Json().put("class", frame.getClassName()).put("method", frame.getMethodName())
                    .put("file", frame.getFileName()).put("line", frame.getLineNumber() > 0 ? (Integer) frame.getLineNumber() : null));
                return frames.size();
            }));
        }
        return stacks.computeIfAbsent(stack, added -> {
            timeline.add("stack", added);
            return stacks.size();
        });
    }
}

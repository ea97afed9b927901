package gprof.daemon;

import static gprof.Reflect.get;
import static gprof.Reflect.number;
import static gprof.Reflect.text;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * Finds the worker process that does an item of work. No operation names it, but Gradle counts a
 * use of that process right after the operation starts, so the count that rises gives it away.
 */
final class WorkerProcesses {
    /** How long an item that starts waits for the one before it to be counted. */
    private static final long PATIENCE_NANOS = 50_000_000;
    private static final int FRAMES_SEARCHED = 40;

    private final Map<Long, String> names = new ConcurrentHashMap<>();
    private final Map<Object, Long> uses = new IdentityHashMap<>();
    /** The operation that started last, until its process is known. */
    private Long pending;

    /** `details` are the work's, and `task` is the operation of the task that submitted it. */
    void started(Long work, Object details, Object task) {
        List<Object> clients = isSentToAProcess() ? clients(task, details.getClass().getClassLoader()) : null;
        if (clients == null) {
            return;
        }
        synchronized (this) {
            long deadline = System.nanoTime() + PATIENCE_NANOS;
            while (!identifyPending()) {
                if (System.nanoTime() > deadline) {
                    // Either of the two could now be the one that is counted next.
                    pending = null;
                    return;
                }
                LockSupport.parkNanos(100_000);
            }
            uses.clear();
            clients.forEach(client -> uses.put(client, number(client, "getUses")));
            // Where Gradle keeps no count, the next item would wait for it in vain.
            pending = uses.isEmpty() || uses.containsValue(null) ? null : work;
        }
    }

    /** The process's name, or null if the work ran in the daemon or its process is unknown. */
    synchronized String finished(Long work) {
        if (work.equals(pending)) {
            identifyPending();
            pending = null;
        }
        return names.remove(work);
    }

    /** Returns false while no process has counted it. */
    private boolean identifyPending() {
        if (pending == null) {
            return true;
        }
        List<Object> used = new ArrayList<>(uses.keySet());
        used.removeIf(client -> Objects.equals(uses.get(client), number(client, "getUses")));
        String name = used.size() == 1 ? text(used.get(0), "workerProcess", "delegate", "execHandle", "displayName") : null;
        if (name != null) {
            names.put(pending, name);
        }
        pending = used.isEmpty() ? pending : null;
        return pending == null;
    }

    private static boolean isSentToAProcess() {
        StackTraceElement[] trace = new Throwable().getStackTrace();
        for (int i = 0; i < Math.min(trace.length, FRAMES_SEARCHED); i++) {
            if (trace[i].getClassName().contains(".WorkerDaemonFactory")) {
                return true;
            }
        }
        return false;
    }

    /** Null where this version of Gradle keeps them elsewhere. */
    private static List<Object> clients(Object task, ClassLoader loader) {
        try {
            Object services = get(task, "getDetails", "getTask", "services");
            Object manager = Class.forName("org.gradle.internal.service.ServiceRegistry", false, loader)
                .getMethod("get", Class.class)
                .invoke(services, Class.forName("org.gradle.workers.internal.WorkerDaemonClientsManager", false, loader));
            // Gradle holds its lock while it stops workers, so the list is copied without it.
            return Arrays.asList(((List<?>) get(manager, "allClients")).toArray());
        } catch (ReflectiveOperationException | RuntimeException | LinkageError missing) {
            return null;
        }
    }
}

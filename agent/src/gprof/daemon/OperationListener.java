package gprof.daemon;

import gprof.Reflect;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;

/**
 * Gradle's internal `BuildOperationListener`. It is installed by the first profiled build and
 * stays, because a later build's first operations run before any script can tell us of it.
 */
final class OperationListener implements InvocationHandler {
    /** Past this many, no init script is going to claim the build: gprof was disabled. */
    private static final int MOST_UNCLAIMED_OPERATIONS = 500;

    private final DaemonAgent agent;
    private volatile boolean installed;
    private volatile boolean claimed;
    private volatile Timeline timeline;

    OperationListener(DaemonAgent agent) {
        this.agent = agent;
    }

    boolean isInstalled() {
        return installed;
    }

    boolean sawNewBuild() {
        return installed && !claimed;
    }

    void install(GradleInternals gradle) {
        try {
            if (!installed) {
                Class<?> type = gradle.type("org.gradle.internal.operations.BuildOperationListener");
                Object manager = gradle.listenerManager();
                Object proxy = Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, this);
                manager.getClass().getMethod("addListener", type).invoke(manager, proxy);
                installed = true;
            }
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unreachable) {
            // The timeline then has waits only, and the hook says so.
        }
    }

    /** Keeps this build's timeline and returns it, or drops it. */
    Timeline claim(boolean wanted) {
        claimed = true;
        if (!wanted) {
            timeline = null;
        } else if (timeline == null || !installed) {
            timeline = new Timeline();
        }
        return timeline;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) {
        String name = method.getName();
        if (method.getDeclaringClass() == Object.class) {
            return name.equals("equals") ? (Object) (proxy == arguments[0]) : name.equals("hashCode") ? (Object) 0 : "gprof";
        }
        try {
            if (name.equals("started")) {
                started(arguments[0], arguments[1]);
            } else if (name.equals("finished")) {
                finished(arguments[0], arguments[1]);
            } else if (name.equals("progress")) {
                Timeline current = timeline;
                if (current != null) {
                    current.progress(arguments[0], arguments[1]);
                }
            }
        } catch (Throwable failure) {
            // Gradle would fail the operation with it.
        }
        return null;
    }

    private void started(Object operation, Object event) {
        if (isRoot(operation)) {
            claimed = false;
            timeline = new Timeline();
        }
        Timeline current = timeline;
        if (current != null && current.started(operation) > MOST_UNCLAIMED_OPERATIONS && !claimed) {
            timeline = null;
        }
    }

    private void finished(Object operation, Object event) {
        Timeline current = timeline;
        try {
            if (current != null) {
                current.finished(operation, event);
            }
        } finally {
            if (isRoot(operation)) {
                timeline = null;
                agent.finishBuild(event);
            }
        }
    }

    private static boolean isRoot(Object operation) {
        return Reflect.get(operation, "getParentId") == null && "Run build".equals(Reflect.get(operation, "getDisplayName"));
    }
}

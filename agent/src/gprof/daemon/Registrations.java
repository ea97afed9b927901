package gprof.daemon;

import static gprof.Reflect.get;
import static gprof.Reflect.number;
import static gprof.Reflect.text;

import gprof.Json;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Which line of which script registered each of a build's tasks. Those of plugins are left out. */
final class Registrations {
    /** A stack takes a few kilobytes until the build ends. Later tasks get their script alone. */
    private static final int MOST_STACKS = 1000;

    private static final class Registration {
        String script;
        Throwable stack;
    }

    private final Map<Long, String> scripts = new ConcurrentHashMap<>();
    private final Map<String, Registration> byTask = new ConcurrentHashMap<>();
    private final Queue<Json> inBuild = new ConcurrentLinkedQueue<>();

    /** Returns the script whose code the operation runs, if any; `around` is that of its parent. */
    String started(OperationKind kind, Object operation, String around) {
        Object details = get(operation, "getDetails");
        if (kind == OperationKind.SCRIPT || kind == OperationKind.CALLBACK) {
            Long application = number(details, "getApplicationId");
            String file = kind == OperationKind.SCRIPT ? text(details, "getFile") : null;
            if (application != null && file != null) {
                scripts.put(application, file);
            }
            return application == null ? file : scripts.get(application);
        }
        boolean registers = kind == OperationKind.TASK_REGISTRATION
            || kind == OperationKind.TASK_CREATION && Boolean.TRUE.equals(get(details, "isEager"));
        if (registers && around != null) {
            Registration registration = new Registration();
            registration.script = around;
            registration.stack = byTask.size() < MOST_STACKS ? new Throwable() : null;
            byTask.put(OperationFacts.taskPath(operation), registration);
        }
        return kind == OperationKind.PLUGIN ? null : around;
    }

    /** Reading a stack costs far more than taking it, so it is done only for the tasks of the build. */
    void taskEnded(String task) {
        Registration registration = task == null ? null : byTask.get(task);
        if (registration != null) {
            inBuild.add(new Json().put("task", task).put("script", registration.script).put("line", line(registration)));
        }
    }

    List<Json> all() {
        return new ArrayList<>(inBuild);
    }

    /** A Groovy script's frames have its whole path, and a Kotlin script's only its name. */
    private static Integer line(Registration registration) {
        String name = new File(registration.script).getName();
        for (StackTraceElement frame : registration.stack == null ? new StackTraceElement[0] : registration.stack.getStackTrace()) {
            if (frame.getLineNumber() > 0 && (registration.script.equals(frame.getFileName()) || name.equals(frame.getFileName()))) {
                return frame.getLineNumber();
            }
        }
        return null;
    }
}

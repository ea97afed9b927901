package gprof.ide;

import gprof.Json;
import gprof.Reflect;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.BiConsumer;

/**
 * What hooked methods call: on entry with their receiver and arguments, on exit with null.
 * It implements a JDK interface because plugin class loaders can't see our types.
 */
public final class MethodHooks implements BiConsumer<String, Object[]> {
    static volatile Rules rules;

    /** One entry for each hooked call that this thread is in; null where it means nothing. */
    private static final ThreadLocal<List<OpenSync>> CALLS = ThreadLocal.withInitial(ArrayList::new);
    /** Syncs whose start has been seen and whose end has not, by the object that told. */
    private static final Map<Object, OpenSync> STARTED = Collections.synchronizedMap(new WeakHashMap<>());

    @Override
    public void accept(String method, Object[] call) {
        try {
            List<OpenSync> calls = CALLS.get();
            if (call != null) {
                calls.add(null);
                calls.set(calls.size() - 1, enter(method, call, calls.stream().anyMatch(outer -> outer != null)));
            } else if (!calls.isEmpty()) {
                end(calls.remove(calls.size() - 1));
            }
        } catch (Throwable failure) {
            // The sync matters more than its profile.
        }
    }

    private static OpenSync enter(String method, Object[] call, boolean nested) {
        Rules.MethodRule rule = rules.methods.get(method);
        if (rule.marks.equals("end")) {
            end(STARTED.remove(call[0]));
            return null;
        }
        boolean starts = rule.marks.equals("start");
        if ((starts ? STARTED.containsKey(call[0]) : nested) || !applies(rule, call)) {
            return null;
        }
        OpenSync sync = new OpenSync(new Json().put("marks", rule.marks).put("cause", method).put("path", project(rule, call)));
        if (starts) {
            STARTED.put(call[0], sync);
            return null;
        }
        return sync;
    }

    private static void end(OpenSync sync) {
        if (sync != null) {
            sync.end();
        }
    }

    private static boolean applies(Rules.MethodRule rule, Object[] call) {
        for (String condition : rule.onlyIf) {
            String[] sides = condition.split("=", 2);
            Object value = follow(sides[0], call);
            if (value != null && sides.length == 2 && !value.toString().equals(sides[1])) {
                return false;
            }
        }
        return true;
    }

    private static String project(Rules.MethodRule rule, Object[] call) {
        for (String way : rule.project) {
            Object value = follow(way, call);
            boolean isPath = value instanceof String || value instanceof File || value instanceof java.nio.file.Path;
            if (isPath && new File(value.toString()).isAbsolute()) {
                return value.toString();
            }
        }
        return null;
    }

    /** Follows a way such as `this.getProject.getPath` or `arg0`. */
    private static Object follow(String way, Object[] call) {
        String[] steps = way.split("\\.");
        int index = steps[0].equals("this") ? 0 : steps[0].matches("arg\\d{1,3}") ? 1 + Integer.parseInt(steps[0].substring(3)) : call.length;
        return index < call.length ? Reflect.get(call[index], Arrays.copyOfRange(steps, 1, steps.length)) : null;
    }
}

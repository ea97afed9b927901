package gprof.ide;

import gprof.Hook;
import gprof.Json;
import java.io.File;
import java.io.IOException;
import java.util.concurrent.TimeoutException;

/** A sync that the agent has seen begin. `gprof hook trigger` holds it open until `end`. */
final class OpenSync {
    /** The sync waits this long at most for the profiler, so that its start is recorded. */
    private static final int START_SECONDS = 2;

    static volatile File folder;

    private Hook hook;

    /** `what` has the fields that say which rule fired, and for which project. */
    OpenSync(Json what) {
        try {
            what.put("folder", folder).put("start_ms", System.currentTimeMillis());
            hook = new Hook(new File(folder, "binary"), "trigger", what);
            hook.answer(START_SECONDS);
        } catch (IOException | TimeoutException goneOrSlow) {
            // gprof was removed, or is still attaching. Either way the sync goes on.
        }
    }

    void end() {
        if (hook != null) {
            hook.finish(new Json());
        }
    }
}

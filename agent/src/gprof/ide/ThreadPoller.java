package gprof.ide;

import gprof.Json;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;

/** Notices syncs by threads' whole names, for IDE versions whose methods no rule matches. */
final class ThreadPoller extends Thread {
    private static final long POLL_MS = 100;

    private final Rules rules;
    /** The names seen at the last poll; null for those that are no sync's. */
    private Map<String, OpenSync> names = new HashMap<>();

    ThreadPoller(Rules rules) {
        super("gprof thread names");
        this.rules = rules;
        setDaemon(true);
    }

    @Override
    public void run() {
        try {
            while (true) {
                poll();
                sleep(POLL_MS);
            }
        } catch (Throwable failure) {
            // An IDE reports a thread's uncaught exception as its own crash.
        }
    }

    private void poll() {
        ThreadGroup group = getThreadGroup();
        while (group.getParent() != null) {
            group = group.getParent();
        }
        Thread[] threads = new Thread[group.activeCount() + 32];
        Map<String, OpenSync> current = new HashMap<>();
        for (int i = group.enumerate(threads) - 1; i >= 0; i--) {
            String name = threads[i].getName();
            if (!current.containsKey(name)) {
                current.put(name, names.containsKey(name) ? names.remove(name) : openIfSync(name));
            }
        }
        for (OpenSync gone : names.values()) {
            if (gone != null) {
                gone.end();
            }
        }
        names = current;
    }

    private OpenSync openIfSync(String name) {
        for (Rules.ThreadRule rule : rules.threads) {
            Matcher match = rule.pattern.matcher(name);
            if (match.matches()) {
                return new OpenSync(new Json().put("marks", rule.marks).put("cause", rule.text).put("from_thread", true)
                    .put("name", match.groupCount() > 0 ? match.group(1) : ""));
            }
        }
        return null;
    }
}

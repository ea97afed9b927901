package gprof.daemon;

/**
 * Keeps gprof's files from triggering a continuous build again and again. That can happen where
 * the output folder can't be hidden, as from an input folder that has no filter.
 */
final class LoopGuard {
    private static final long IMMEDIATE_MS = 3000;
    private static final int MOST_IMMEDIATE_REBUILDS = 3;

    private Object command;
    private long lastEndMs;
    private int immediateRebuilds;
    private boolean outputIsInput;
    private boolean explained;

    /** Whether to record the build that starts now. The builds of one command share its system properties. */
    boolean allows(Object properties) {
        if (properties != command) {
            command = properties;
            outputIsInput = false;
            explained = false;
            lastEndMs = 0;
        }
        immediateRebuilds = System.currentTimeMillis() - lastEndMs < IMMEDIATE_MS ? immediateRebuilds + 1 : 0;
        lastEndMs = 0;
        boolean mayLoop = outputIsInput || immediateRebuilds >= MOST_IMMEDIATE_REBUILDS;
        if (mayLoop && !explained) {
            explained = true;
            Recording.say("gprof's files may be what triggers this continuous build, so some of its builds get no profile; "
                + Recording.HOW_TO_MOVE);
        }
        return !mayLoop;
    }

    void recorded(boolean taskSawOutput) {
        lastEndMs = System.currentTimeMillis();
        outputIsInput = taskSawOutput;
    }
}

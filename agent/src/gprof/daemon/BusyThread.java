package gprof.daemon;

import java.util.concurrent.atomic.AtomicInteger;

/** A thread that has run one of Gradle's operations. All but `operations` is the sampler's. */
final class BusyThread {
    final Thread thread;
    final long id;
    final AtomicInteger operations = new AtomicInteger();

    long cpuNanos = -1;
    /** What it used between the last two looks, or -1. */
    long usedNanos = -1;
    /** The stack of the wait that it is in, or -1. */
    int stack = -1;
    String state;
    long waitStartMs;
    long waitEndMs;

    @SuppressWarnings("deprecation") // `threadId` came with Java 19.
    BusyThread(Thread thread) {
        this.thread = thread;
        this.id = thread.getId();
    }
}

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.LongSupplier;

/** A second of everything that a profiler can sample, with the names that trip readers. */
public class Workload {
    static final Object LOCK = new Object();
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile Object sink;

    /** Counts CPU time, so that a busy machine still gives it samples. */
    static long spin(long millis) {
        long end = THREADS.getCurrentThreadCpuTime() + millis * 1_000_000, sum = 0;
        while (THREADS.getCurrentThreadCpuTime() < end) {
            for (int i = 1; i < 200_000; i++) sum += sum % i + i;
        }
        return sum;
    }

    static long put(String key, int value) { return spin(150); }

    static long put(long[][] rows) { return spin(150); }

    /** Its name is outside the Basic Multilingual Plane. */
    static long \uD835\uDC9Cgr\u00F6\u00DFe() { return spin(150); }

    static long deep(int depth) { return depth == 0 ? spin(150) : 1 + deep(depth - 1); }

    static int neverInlined(int value) { return value * 31; }

    static long callOften() {
        long sum = 0;
        // Flight Recorder can walk few of the stacks that it finds around so small a call.
        for (long end = THREADS.getCurrentThreadCpuTime() + 500_000_000L; THREADS.getCurrentThreadCpuTime() < end; ) {
            for (int i = 0; i < 100_000; i++) sum += neverInlined(i) % (i + 1);
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        Thread waiter = new Thread(() -> { synchronized (LOCK) { sink = LOCK; } }, "wait;er \u00E9");
        synchronized (LOCK) {
            waiter.start();
            put("key", 1);
        }
        put(new long[0][]);
        LongSupplier lambda = () -> \uD835\uDC9Cgr\u00F6\u00DFe();
        lambda.getAsLong();
        deep(200);
        callOften();
        for (int i = 0; i < 20_000; i++) sink = i % 2 == 0 ? new byte[8192] : new String[2048];
        waiter.join();
    }
}

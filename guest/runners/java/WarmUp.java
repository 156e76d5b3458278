package rewindagent;

import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Has the JVM do once, before any snapshot, what it would otherwise do in each trial. */
final class WarmUp {
    private static final long PAUSE_NS = 5_000_000;
    private static final int MOST_PAUSES = 100;

    private WarmUp() {}

    /** Loads and links what most tests with threads use. It takes no default name from them. */
    static void useThreads() {
        ExecutorService pool = Executors.newFixedThreadPool(2, task -> new Thread(task, "warm-up"));
        Callable<Long> count = new AtomicLong()::incrementAndGet;
        try {
            pool.invokeAll(Collections.nCopies(4, count));
            pool.shutdown();
            pool.awaitTermination(1, TimeUnit.SECONDS);
        } catch (InterruptedException error) {
            pool.shutdown();
            Thread.currentThread().interrupt();
        }
    }

    /** What the compilers still have queued at a snapshot, they would compile in every trial. */
    static void letCompilersFinish() {
        for (int i = 0; i < MOST_PAUSES && !Streams.read("/proc/loadavg").contains(" 1/"); i++) {
            LockSupport.parkNanos(PAUSE_NS);
        }
    }
}

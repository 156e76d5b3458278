import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

/** A repeating task cancels itself through a handle that its starter has not stored yet. */
public class PollerTest {
    static final boolean FIXED = "1".equals(System.getenv("FIXED"));
    static final TimeUnit MS = TimeUnit.MILLISECONDS;

    static class Poller implements Runnable {
        final CompletableFuture<Boolean> ready = new CompletableFuture<>();
        final BooleanSupplier probe;
        volatile ScheduledFuture<?> handle;

        Poller(BooleanSupplier probe) {
            this.probe = probe;
        }

        synchronized void start(ScheduledExecutorService timer) {
            handle = timer.scheduleWithFixedDelay(this, 20, 20, MS); // window
        }

        synchronized ScheduledFuture<?> storedHandle() {
            return handle;
        }

        @Override
        public void run() {
            try {
                if (probe.getAsBoolean()) {
                    (FIXED ? storedHandle() : handle).cancel(false); // window (other side)
                    ready.complete(true);
                }
            } catch (RuntimeException error) {
                ready.completeExceptionally(error);
            }
        }
    }

    @Test
    void pollingStopsOnceTheServiceIsUp() throws Exception {
        ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        try {
            Poller poller = new Poller(() -> true);
            poller.start(timer);
            assertTrue(poller.ready.get());
            assertTrue(poller.handle.isCancelled());
        } finally {
            timer.shutdown();
        }
    }
}

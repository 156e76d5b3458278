package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

/** Two first users of a name each make a counter, and one of the counters is dropped. */
class MeterTest {
    static final boolean FIXED = "1".equals(System.getenv("FIXED"));
    final Map<String, AtomicLong> meters = new ConcurrentHashMap<>();

    AtomicLong meter(String name) {
        if (FIXED) {
            return meters.computeIfAbsent(name, key -> new AtomicLong());
        }
        AtomicLong meter = meters.get(name);
        if (meter == null) {
            meter = new AtomicLong();
            meters.put(name, meter);
        }
        return meter;
    }

    @Test
    void countsEveryRequest() throws InterruptedException {
        meter("starts").incrementAndGet();
        ExecutorService pool = Executors.newFixedThreadPool(2);
        List<Callable<Long>> calls = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            calls.add(() -> meter("requests").incrementAndGet());
        }
        pool.invokeAll(calls);
        pool.shutdown();
        assertEquals(4, meter("requests").get());
    }

    @Test
    void startsAtZero() {
        assertEquals(0, meter("requests").get());
    }
}

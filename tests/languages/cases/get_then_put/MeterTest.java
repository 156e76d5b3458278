import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/** Two first users of a name each make a counter, and one of the counters is dropped. */
public class MeterTest {
    static final boolean FIXED = "1".equals(System.getenv("FIXED"));
    static final Map<String, AtomicLong> meters = new ConcurrentHashMap<>();

    static AtomicLong meter(String name) {
        if (FIXED) {
            return meters.computeIfAbsent(name, key -> new AtomicLong());
        }
        AtomicLong meter = meters.get(name); // window
        if (meter == null) { // window
            meter = new AtomicLong(); // window
            meters.put(name, meter); // window
        }
        return meter;
    }

    public static void main(String[] args) throws Exception {
        meter("starts").incrementAndGet();
        ExecutorService pool = Executors.newFixedThreadPool(2);
        List<Callable<Long>> calls = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            calls.add(() -> meter("requests").incrementAndGet());
        }
        pool.invokeAll(calls);
        pool.shutdown();
        long seen = meter("requests").get();
        if (seen != 4) {
            throw new AssertionError("counted " + seen + " of 4 requests");
        }
    }
}

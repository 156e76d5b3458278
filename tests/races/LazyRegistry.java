import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A registry is made on first use without a lock, so two threads can each make one, and what was put
 * in the first is lost. With the argument "fixed" a lock covers it.
 */
public class LazyRegistry {
    private static final int PLUGINS = 3;
    private static Map<Integer, String> registry;

    private static Map<Integer, String> get() {
        if (registry == null) {
            registry = new ConcurrentHashMap<>(); // window
        }
        return registry;
    }

    private static synchronized Map<Integer, String> getLocked() {
        return get();
    }

    public static void main(String[] arguments) throws InterruptedException {
        boolean fixed = arguments.length > 0;
        Thread[] threads = new Thread[PLUGINS];
        for (int i = 0; i < PLUGINS; i++) {
            int number = i;
            threads[i] = new Thread() {
                @Override
                public void run() {
                    (fixed ? getLocked() : get()).put(number, "plugin");
                }
            };
        }
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        if (registry.size() != PLUGINS) {
            throw new AssertionError("registered: " + registry.keySet());
        }
    }
}

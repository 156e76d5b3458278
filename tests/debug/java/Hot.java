/** A lost update in a method that has been compiled by the time that two threads call it. */
public class Hot {
    long total;
    int calls;

    static long fee(long amount) {
        return amount / 3;
    }

    void add(long amount) {
        calls = 1;
        long before = total;
        long after = before + amount - fee(amount);
        total = Math.max(after, 0); // stores
        calls = 0;
    }

    public static void main(String[] arguments) throws Exception {
        Hot warm = new Hot();
        for (int i = 0; i < 50_000; i++) {
            warm.add(i);
        }
        Hot shared = new Hot();
        Thread first = new Thread(() -> shared.add(3), "first");
        Thread second = new Thread(() -> shared.add(3), "second");
        first.start();
        second.start();
        first.join();
        second.join();
        if (shared.total != 4) {
            throw new AssertionError("the total is " + shared.total);
        }
    }
}

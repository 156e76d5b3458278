package shop;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.ReentrantLock;

/** Each scene writes a line at the moment that a test looks at. */
public class Scenes {
    enum Colour { RED, GREEN }

    static class Account {
        String owner;
        long balance;
        Account partner;
    }

    static class Overdrawn extends RuntimeException {
        Overdrawn(String message) {
            super(message);
        }
    }

    static final Map<String, Account> TABLE = new ConcurrentHashMap<>();
    static int counter;
    static Object litter;

    private final int[] numbers = {1, 2, 3};

    static void pause() {
        System.out.println("pause");
    }

    void values(long big, String text, double ratio) {
        Account account = new Account();
        account.owner = "Zo\u00eb \u20ac\ud83d\ude00\n";
        account.balance = -5;
        char letter = 'x';
        float half = 0.5f;
        Integer boxed = 1000;
        Colour colour = Colour.GREEN;
        List<String> list = new ArrayList<>(List.of("a", "b"));
        List<Integer> linked = new LinkedList<>(List.of(7, 8, 9));
        ArrayDeque<Integer> deque = new ArrayDeque<>(linked);
        deque.addFirst(6);
        Map<Integer, String> map = new HashMap<>(Map.of(1, "one", 17, "seventeen"));
        Map<String, Boolean> tree = new TreeMap<>(Map.of("b", false, "a", true));
        Map<Colour, String> byColour = new EnumMap<>(Map.of(colour, "go"));
        Set<String> set = new TreeSet<>(list);
        TABLE.put(text, account);
        counter = 42;
        pause(); // values
    }

    static int leaf(int round, Account account) {
        if (round == 0) {
            pause(); // leaf
        }
        return round + account.owner.length();
    }

    static int middle(int round, long total, Account account) {
        int length = leaf(round, account); // middle
        return length + (int) total + account.owner.length();
    }

    static void deposit(Account account) {
        account.partner = null;
        account.balance++; // hot addition
        litter = null;
    }

    static void compiled() {
        Account account = new Account();
        account.owner = "hot";
        for (int round = 20_000; round >= 0; round--) {
            deposit(account);
            counter += middle(round, 1L << 40, account); // compiled
        }
    }

    static void collect() {
        for (int i = 0; i < 24; i++) {
            litter = new byte[1 << 17];
        }
    }

    static void moved() {
        litter = new Account();
        Account account = new Account();
        List<String> list = new ArrayList<>();
        account.balance = 7; // sets balance
        account.owner = new String("ann"); // sets owner
        TABLE.put("k", account); // puts
        list.add(account.owner); // adds
        counter = 9; // sets counter
        collect();
        for (int i = 0; i < 100; i++) {
            TABLE.put(Integer.toString(i), new Account());
            list.add("more");
        }
        System.gc();
        pause();
    }

    static Thread start(String name, Runnable work, Thread.State state) throws Exception {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
        return thread;
    }

    interface Waiting {
        void run() throws Exception;
    }

    static Thread waiter(String name, Waiting work, Thread.State state) throws Exception {
        return start(name, new FutureTask<>(() -> {
            work.run();
            return null;
        }), state);
    }

    static void locks() throws Exception {
        Account account = new Account();
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        synchronized (account) {
            Thread blocked = waiter("a thread with a long name", () -> {
                synchronized (Scenes.class) {
                    synchronized (account) { // blocks
                        account.balance++;
                    }
                }
            }, Thread.State.BLOCKED);
            waiter("locker", lock::lock, Thread.State.WAITING);
            waiter("joiner", blocked::join, Thread.State.WAITING);
            waiter("latched", new CountDownLatch(1)::await, Thread.State.WAITING);
            waiter("sleeper", () -> {
                synchronized (TABLE) {
                    TABLE.wait(1_000_000);
                }
            }, Thread.State.TIMED_WAITING);
            pause();
        }
    }

    static void raise(Account account) {
        try {
            throw new Overdrawn("this one is caught");
        } catch (Overdrawn expected) {
            counter++;
        }
        if (account.partner == null) {
            throw new Overdrawn("by " + account.balance); // throws
        }
    }

    public static void main(String[] arguments) throws Exception {
        new Scenes().values(1L << 40, "key", 0.1); // main
        compiled();
        locks();
        moved();
        raise(new Account());
    }
}

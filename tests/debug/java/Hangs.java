import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Two threads take a monitor and a lock in opposite orders, after waits that only look endless. */
public class Hangs {
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final CountDownLatch TAKEN = new CountDownLatch(1);

    static void other() {
        LOCK.lock();
        TAKEN.countDown();
        synchronized (MONITOR) { // wants the monitor
            LOCK.unlock();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread.sleep(5000);
        TAKEN.await(5, TimeUnit.SECONDS);
        synchronized (MONITOR) {
            MONITOR.wait(5000);
            new Thread(Hangs::other, "other").start();
            TAKEN.await();
            LOCK.lock(); // wants the lock
        }
    }
}

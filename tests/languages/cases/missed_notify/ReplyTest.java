import static org.junit.Assert.assertEquals;

import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

/** A caller looks for its reply outside the monitor, and then waits for a notify that is past. */
public class ReplyTest {
    static final boolean FIXED = "1".equals(System.getenv("FIXED"));

    static class Reply {
        volatile String body;

        synchronized void complete(String text) {
            body = text; // window (other side)
            notifyAll(); // window (other side)
        }

        String await() throws InterruptedException {
            while (body == null) { // window
                synchronized (this) { // window
                    if (FIXED && body != null) {
                        break;
                    }
                    wait();
                }
            }
            return body;
        }
    }

    @Test
    public void theCallerGetsItsReply() throws Exception {
        ScheduledExecutorService server = Executors.newSingleThreadScheduledExecutor();
        Reply reply = new Reply();
        server.schedule(() -> reply.complete("pong"), 5, TimeUnit.MILLISECONDS);
        assertEquals("pong", reply.await());
        server.shutdown();
    }
}

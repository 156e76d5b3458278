import static org.junit.Assert.assertEquals;

import java.text.DateFormat;
import java.text.SimpleDateFormat;
import java.util.Date;
import java.util.Locale;
import java.util.TimeZone;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.Test;

/** Two threads share a SimpleDateFormat, and one prints a part of the other's date. */
public class AccessLogTest {
    static final boolean FIXED = "1".equals(System.getenv("FIXED"));

    static class AccessLog {
        final DateFormat shared = new SimpleDateFormat("yyyy-MM-dd", Locale.ROOT);

        AccessLog() {
            shared.setTimeZone(TimeZone.getTimeZone("UTC"));
        }

        String line(long seconds, String request) {
            DateFormat format = FIXED ? (DateFormat) shared.clone() : shared;
            String day = format.format(new Date(seconds * 1000)); // window
            return String.join(" ", day, request);
        }
    }

    @Test
    public void eachLineHasItsOwnDate() throws Exception {
        AccessLog log = new AccessLog();
        assertEquals("1970-01-01 start", log.line(0, "start"));
        ExecutorService pool = Executors.newFixedThreadPool(2);
        Future<String> first = pool.submit(() -> log.line(1_000_000_000, "GET /"));
        Future<String> second = pool.submit(() -> log.line(1_500_000_000, "GET /cart"));
        pool.shutdown();
        assertEquals("2001-09-09 GET /", first.get());
        assertEquals("2017-07-14 GET /cart", second.get());
    }
}

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public final class TicketsTest {
    @Test
    public void twoAtOnce() throws InterruptedException {
        Tickets tickets = new Tickets();
        Thread first = new Thread(tickets::take, "first");
        Thread second = new Thread(tickets::take, "second");
        first.start();
        second.start();
        first.join();
        second.join();
        assertEquals(2, tickets.issued());
    }
}

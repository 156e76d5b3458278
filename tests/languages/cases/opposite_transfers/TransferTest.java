import static org.junit.Assert.assertEquals;

import org.junit.Test;

/** Two transfers lock the same two accounts in opposite orders. */
public class TransferTest {
    static final boolean FIXED = "1".equals(System.getenv("FIXED"));

    static class Account {
        final int number;
        long balance = 100;

        Account(int number) {
            this.number = number;
        }
    }

    static void transfer(Account from, Account to, long amount) {
        Account first = FIXED && to.number < from.number ? to : from;
        Account second = first == from ? to : from;
        synchronized (first) { // window
            synchronized (second) { // window
                from.balance -= amount;
                to.balance += amount;
            }
        }
    }

    @Test
    public void moneyMovesBothWays() throws Exception {
        Account shop = new Account(1);
        Account customer = new Account(2);
        Thread payment = new Thread(() -> transfer(customer, shop, 30), "payment");
        Thread refund = new Thread(() -> transfer(shop, customer, 10), "refund");
        payment.start();
        refund.start();
        payment.join();
        refund.join();
        assertEquals(120, shop.balance);
        assertEquals(80, customer.balance);
    }
}

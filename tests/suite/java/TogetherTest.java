package shop;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Each passes by itself and after the other, but one may see what the other has yet to undo. */
@Execution(ExecutionMode.CONCURRENT)
class TogetherTest {
    @Test
    void paysInDollars() throws InterruptedException {
        Settings.currency = "USD";
        Thread.sleep(20);
        Settings.currency = "EUR";
    }

    @Test
    void isInEuros() throws InterruptedException {
        Thread.sleep(10);
        Settings.requireEuros();
    }
}

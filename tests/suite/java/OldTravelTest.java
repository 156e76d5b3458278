package shop;

import org.junit.Test;

public class OldTravelTest {
    @Test
    public void paysInDollars() {
        Settings.currency = "USD";
    }
}

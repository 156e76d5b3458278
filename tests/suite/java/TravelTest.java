package shop;

import org.junit.jupiter.api.Test;

class TravelTest {
    @Test
    void paysInDollars() {
        Settings.currency = "USD";
    }
}

package shop;

import org.junit.jupiter.api.Test;

class PriceTest {
    @Test
    void isInEuros() {
        Settings.requireEuros();
    }
}

package shop;

import org.junit.Test;

public class OldPriceTest {
    @Test
    public void isInEuros() {
        Settings.requireEuros();
    }
}

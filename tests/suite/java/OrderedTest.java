package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

@TestMethodOrder(MethodOrderer.MethodName.class)
class OrderedTest {
    static int step;

    @Test
    void first() {
        assertEquals(1, ++step);
    }

    @Test
    void second() {
        assertEquals(2, ++step);
    }
}

package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.lang.management.ManagementFactory;
import java.util.stream.Stream;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One test of each kind. The second invocation of `counts` needs the first. */
class JupiterTest {
    static int count;

    @Test
    void seesNoAgent() {
        String options = ManagementFactory.getRuntimeMXBean().getInputArguments().toString();
        assertFalse(options.matches(".*(rewind-agents|UseDynamic).*"), options);
        assertEquals("main", Thread.currentThread().getName());
    }

    @Test
    void alwaysFails() {
        assertEquals(1, 2);
    }

    @Test
    @Disabled
    void isDisabled() {}

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void counts(int expected) {
        count = expected == 1 ? 1 : count + 1;
        assertEquals(expected, count);
    }

    @TestFactory
    Stream<DynamicTest> made() {
        return Stream.of(DynamicTest.dynamicTest("one", () -> {}));
    }

    @Nested
    class Inner {
        @Test
        void isNested() {}
    }
}

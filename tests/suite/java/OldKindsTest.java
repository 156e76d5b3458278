package shop;

import static org.junit.Assert.assertEquals;

import org.junit.BeforeClass;
import org.junit.FixMethodOrder;
import org.junit.Ignore;
import org.junit.Test;
import org.junit.experimental.runners.Enclosed;
import org.junit.runner.RunWith;
import org.junit.runners.MethodSorters;
import org.junit.runners.Parameterized;

/** One test of each kind that JUnit 4 runs. */
@RunWith(Enclosed.class)
public class OldKindsTest {
    public static class Plain {
        @Test
        public void alwaysFails() {
            assertEquals(1, 2);
        }

        @Test
        @Ignore
        public void isIgnored() {}
    }

    @RunWith(Parameterized.class)
    public static class Counts {
        static int count;
        @Parameterized.Parameter public int expected;

        @Parameterized.Parameters
        public static Object[] values() {
            return new Object[] {1, 2};
        }

        @Test
        public void counts() {
            count = expected == 1 ? 1 : count + 1;
            assertEquals(expected, count);
        }
    }

    @FixMethodOrder(MethodSorters.NAME_ASCENDING)
    public static class Ordered {
        static int step;

        @Test
        public void first() {
            assertEquals(1, ++step);
        }

        @Test
        public void second() {
            assertEquals(2, ++step);
        }
    }

    public static class Broken {
        @BeforeClass
        public static void connect() {
            throw new IllegalStateException("no database");
        }

        @Test
        public void neverStarts() {}
    }

    /** JUnit 3 leaves the order of these to the JVM. */
    public static class Three extends junit.framework.TestCase {
        static boolean isTaken;

        public void testTakes() {
            isTaken = true;
        }

        public void testIsFree() {
            assertFalse(isTaken);
        }
    }
}

package rewindagent;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** The tests of a rehearsal. {@link Reflect#link} puts JUnit's types in place of the stand-ins. */
public class Sample {
    @BeforeStandIn
    public void setUp() {
        AssertStandIn.assertTrue(true);
    }

    @TestStandIn
    public void passes() {
        AssertStandIn.assertEquals("a", "a");
    }

    @TestStandIn
    public void fails() {
        AssertStandIn.assertEquals(1L, 2L);
    }
}

@Retention(RetentionPolicy.RUNTIME)
@interface TestStandIn {}

@Retention(RetentionPolicy.RUNTIME)
@interface BeforeStandIn {}

final class AssertStandIn {
    private AssertStandIn() {}

    static void assertTrue(boolean condition) {}

    static void assertEquals(Object expected, Object actual) {}

    static void assertEquals(long expected, long actual) {}
}

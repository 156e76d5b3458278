// SPDX-License-Identifier: MIT
package rewind;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/**
 * Assertions for programs that run under Rewind. Anywhere else they do nothing.
 *
 * <pre>Rewind.always(total == 100, "the books balance");</pre>
 */
public final class Rewind {
    private static final File DEVICE = new File("/dev/rewind");
    private static final boolean PRESENT = DEVICE.exists();
    private static final int MARK_SIZE = 2048;

    private Rewind() {}

    /** A run in which the condition is ever false has failed. The program goes on. */
    public static void always(boolean condition, String name) {
        if (!condition) {
            send("always", false, name);
        }
    }

    /** {@code rewind check} says so if the condition was true in none of its runs. */
    public static void sometimes(boolean condition, String name) {
        send("sometimes", condition, name);
    }

    /** A run that gets here has failed. The program goes on. */
    public static void unreachable(String name) {
        send("unreachable", false, name);
    }

    /** Starts a test case, to which assertions then belong. */
    public static void testBegin(String name) {
        send("begin", true, name);
    }

    /** Ends the test case that has this name. */
    public static void testEnd(String name, boolean passed) {
        send("end", passed, name);
    }

    /** A step with a name, at which the search can hold this thread. */
    public static void point(String name) {
        send("point", true, name);
    }

    // A stream, unlike a channel, works in a thread that has been interrupted.
    private static void send(String kind, boolean ok, String name) {
        if (!PRESENT) {
            return;
        }
        StackTraceElement[] stack = new Throwable().getStackTrace();
        StringBuilder text = new StringBuilder("rewind/1\t");
        text.append(kind).append(ok ? "\t1\t" : "\t0\t");
        if (stack.length > 2) {
            text.append(stack[2].getFileName()).append(':').append(stack[2].getLineNumber());
        }
        byte[] mark = text.append('\t').append(name).toString().getBytes(StandardCharsets.UTF_8);
        try (FileOutputStream device = new FileOutputStream(DEVICE)) {
            device.write(mark, 0, Math.min(mark.length, MARK_SIZE));
        } catch (IOException ignored) {
            // An assertion must not change what the program does.
        }
    }
}

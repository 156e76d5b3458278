package rewindagent;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/**
 * For a class whose main() is the test. Only the launcher can see how the JVM exits, so it makes
 * the marks. This tells it when the JVM has started, in a line that it keeps to itself.
 */
final class MainTest {
    private MainTest() {}

    static void announce(String className) throws IOException {
        ClassLoader loader = ClassLoader.getSystemClassLoader();
        try {
            Class.forName(className, false, loader).getMethod("main", String[].class);
        } catch (ReflectiveOperationException | LinkageError error) {
            return; // the JVM will say what is wrong
        }
        String source = new Project(loader).sourceOf(className);
        WarmUp.useThreads();
        WarmUp.letCompilersFinish();
        String line = String.join("\t", "rewind-main", source, RunnerThreads.list()).concat("\n");
        new FileOutputStream(FileDescriptor.out).write(line.getBytes(StandardCharsets.UTF_8));
    }
}

package rewindagent;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.Set;
import java.util.StringJoiner;

/** The threads of the JVM and of Surefire. The launcher has the JVM start all of its own early. */
final class RunnerThreads {
    private static final String TASKS = "/proc/self/task/";
    private static final int KERNEL_NAME_LENGTH = 15;

    private RunnerThreads() {}

    /** Java does not give a thread's id in the kernel, so the two are matched by name. */
    static String list() {
        Set<String> ofProject = projectThreadNames();
        StringJoiner ids = new StringJoiner(" ");
        String self = ownId();
        for (String id : new File(TASKS).list()) {
            String name = Streams.read(TASKS + id + "/comm").trim();
            if (!id.equals(self) && !ofProject.contains(name)) {
                ids.add(id);
            }
        }
        return ids.toString();
    }

    private static String ownId() {
        try {
            return new File("/proc/thread-self").getCanonicalFile().getName();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Discovery or an earlier group may have run the project's code, which can start threads. */
    private static Set<String> projectThreadNames() {
        ThreadGroup system = Thread.currentThread().getThreadGroup();
        while (system.getParent() != null) {
            system = system.getParent();
        }
        Thread[] threads = new Thread[2 * system.activeCount()];
        Set<String> names = new HashSet<>();
        for (int i = system.enumerate(threads) - 1; i >= 0; i--) {
            String name = threads[i].getName();
            if (threads[i].getThreadGroup() != system
                    && !name.equals("Common-Cleaner")
                    && !name.startsWith("surefire-")) {
                names.add(name.substring(0, Math.min(name.length(), KERNEL_NAME_LENGTH)).trim());
            }
        }
        return names;
    }
}

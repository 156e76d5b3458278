package rewindagent;

import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;

/**
 * The agent for JUnit. It puts the calls of {@link Hook} into the runner's classes as they are
 * loaded. It is on the boot class path so that those can see it, and reaches them by reflection.
 */
public final class Agent implements ClassFileTransformer {
    /** Where the launcher keeps our files. Its first and last options both name it. */
    private static final String FOLDER = "/dev/rewind-agents/";

    private static final Hook[] HOOKS = Hook.values();
    private static boolean hasComplained;

    /** `mainTest` is null unless the test is the main() of the class with that name. */
    public static void premain(String mainTest, Instrumentation instrumentation)
            throws IOException {
        if (mainTest != null) {
            MainTest.announce(mainTest);
            return;
        }
        Reflect.instrumentation = instrumentation;
        instrumentation.addTransformer(new Agent());
    }

    /** This runs for every class, so until one matches it must not need any to be loaded. */
    @Override
    public byte[] transform(
            ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        ClassFile file = null;
        try {
            for (Hook hook : HOOKS) {
                if (name != null && hook.isIn(name)) {
                    // The JVM tells a loader that hides us from its classes only by failing later.
                    Class.forName(Agent.class.getName(), false, loader);
                    file = file == null ? new ClassFile(bytes) : file;
                    file.wrap(hook.method, hook.ordinal());
                }
            }
            return file == null ? null : file.toBytes();
        } catch (Exception | LinkageError error) {
            complain(error);
            return null;
        }
    }

    public static void before(int hook, Object self, Object[] arguments) {
        try {
            HOOKS[hook].before(self, arguments);
        } catch (RuntimeException | LinkageError error) {
            complain(error);
        }
    }

    /** A boolean result is passed as an Integer, and no result as null. */
    public static Object after(Object result, int hook, Object self, Object[] arguments) {
        try {
            return HOOKS[hook].after(result, self, arguments);
        } catch (RuntimeException | LinkageError error) {
            complain(error);
            return result;
        }
    }

    private static synchronized void complain(Throwable error) {
        if (!hasComplained) {
            hasComplained = true;
            Group.reportProblem("Rewind cannot follow this version of JUnit: " + error);
        }
    }

    static List<String> withoutOurOptions(List<?> words) {
        List<String> kept = new ArrayList<>();
        boolean isOurs = false;
        for (Object each : words) {
            String word = (String) each;
            isOurs |= word.startsWith("-Xbootclasspath/a:" + FOLDER);
            if (!isOurs) {
                kept.add(word);
            }
            isOurs &= !word.startsWith("-javaagent:" + FOLDER);
        }
        return kept;
    }
}

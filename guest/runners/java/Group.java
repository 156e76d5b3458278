package rewindagent;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The protocol of guest/tests.h, for the tests that one call of a runner is to run. */
final class Group {
    private static final String DEVICE = "/dev/rewind";
    private static final int MAX_MARK = 16384;

    private static OutputStream device;
    private static int opened;
    private static volatile Group running;
    private static boolean isRehearsing;
    private static final Set<Class<?>> REHEARSED = new HashSet<>();

    final Project project;
    /** Once it is open: the tests to run in place of the runner's own list, if there are any. */
    final List<String> selection = new ArrayList<>();

    final Set<String> leftOut = new HashSet<>();
    boolean isTogether;

    private final String runner;
    private final NativeCommand command;
    private String name;
    private boolean hasFailed;
    private volatile int openTests;

    Group(String runner, ClassLoader runnerLoader) {
        this.runner = runner;
        project = new Project(runnerLoader);
        command = NativeCommand.ofThisProcess();
    }

    /** A runner that starts while this is true has been started by a test or by another runner. */
    static boolean isRunning() {
        return running != null;
    }

    static boolean isInTest() {
        Group group = running;
        return group != null && group.openTests > 0;
    }

    /**
     * Has a runner run {@link Sample} with no marks, once for each key. Otherwise every trial would
     * load and link the code of the runner and the agent again.
     */
    static void rehearse(Class<?> key, Runnable run) {
        if (isRehearsing || !REHEARSED.add(key)) {
            return;
        }
        isRehearsing = true;
        try {
            run.run();
        } catch (RuntimeException | LinkageError error) {
            running = null; // only speed depends on it
        } finally {
            isRehearsing = false;
        }
    }

    static void reportProblem(String text) {
        mark("problem", "", "", text);
    }

    private static synchronized void mark(String kind, String value, String place, String text) {
        byte[] bytes = String.join("\t", "rewind-test/1", kind, value, oneLine(place), text)
                .getBytes(StandardCharsets.UTF_8);
        try {
            // It stays open, since a test may install a security manager.
            device = device == null ? new FileOutputStream(DEVICE, true) : device;
            device.write(bytes, 0, isRehearsing ? 0 : Math.min(bytes.length, MAX_MARK));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static String oneLine(String text) {
        return text.replace('\t', ' ').replace('\n', ' ').replace('\r', ' ').replace('\0', ' ');
    }

    /** Returns whether the runner is to run anything but its own list of tests. */
    boolean open() {
        running = this;
        if (isRehearsing) {
            name = runner;
            return selection.addAll(
                    Arrays.asList("rewindagent.Sample#passes", "rewindagent.Sample#fails"));
        }
        name = ++opened == 1 ? runner : runner + " (" + opened + ")";
        if (opened == 1) {
            WarmUp.useThreads();
            WarmUp.letCompilersFinish();
        }
        String threads = RunnerThreads.list();
        mark("group", "exact", runner, name);
        mark("runner-threads", "", "", threads);
        readSelection();
        return !selection.isEmpty() || !leftOut.isEmpty();
    }

    private void readSelection() {
        boolean isSelected = false;
        for (String line : Streams.read(DEVICE).split("\n")) {
            String[] fields = line.split("\t", 3);
            if (fields.length < 3) {
                if (isSelected) {
                    selection.add(line);
                }
            } else if (!fields[0].equals("without")) {
                isSelected = fields[2].equals(name);
                isTogether = isSelected && fields[0].equals("together");
            } else if (fields[1].equals(name)) {
                leftOut.add(fields[2]);
            }
        }
    }

    /** Leaves in the plan only the tests that are to run. */
    void choose(Plan plan) {
        if (selection.isEmpty()) {
            plan.chooseAllBut(leftOut);
            return;
        }
        plan.choose(selection);
        String text = command.toRun(plan);
        if (text != null) {
            mark("command", "", command.directory, text);
        }
    }

    /** `flag` is "pinned", "parallel" or empty. */
    synchronized void begin(String test, String className, String flag) {
        openTests++;
        mark("begin", project.fixesOrder(className) ? "pinned" : flag, project.sourceOf(className),
                test);
    }

    /** `failure` is null unless the verdict starts with "fail", and may be then too. */
    synchronized void end(String test, String className, String verdict, Throwable failure) {
        openTests--;
        hasFailed |= verdict.startsWith("fail");
        if (failure == null) {
            mark("end", verdict, "", test.concat("\n"));
        } else {
            String place = project.placeOf(failure, className);
            mark("end", verdict, place, String.join("\n", test, messageOf(failure)));
        }
    }

    private static String messageOf(Throwable failure) {
        try {
            boolean isMute = failure.getMessage() == null && failure.getCause() != null;
            return isMute ? failure + ": " + failure.getCause() : String.valueOf(failure);
        } catch (RuntimeException error) {
            return failure.getClass().getName();
        }
    }

    void close() {
        running = null;
        mark("done", hasFailed ? "fail" : "pass", "", name);
    }
}

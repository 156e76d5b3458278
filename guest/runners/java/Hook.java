package rewindagent;

import java.util.Collections;
import java.util.List;
import java.util.Optional;

/**
 * The methods that the agent wraps. Each has the start of its name and descriptor, the start of its
 * class's package, and the classes that have held it in one release or another.
 */
enum Hook {
    PLAN("execute(Lorg/junit/platform/launcher/core/", Packages.LAUNCHER,
            "DefaultLauncher", "EngineExecutionOrchestrator"),
    ENGINES("getTestEngines(", Packages.LAUNCHER, "Root", "LauncherDiscoveryResult"),
    SETTING("get(Ljava/lang/String;)", Packages.LAUNCHER, "LauncherConfigurationParameters"),
    STARTED("executionStarted(", Packages.LAUNCHER, "ExecutionListenerAdapter"),
    SKIPPED("executionSkipped(", Packages.LAUNCHER, "ExecutionListenerAdapter"),
    FINISHED("executionFinished(", Packages.LAUNCHER, "ExecutionListenerAdapter"),
    /** Jupiter makes a test's instance here, before it says that the test has started. */
    PREPARE("prepare(", Packages.JUPITER, "TestMethodTestDescriptor"),
    INVOCATION("test(", Packages.JUPITER, "DynamicDescendantFilter"),

    CORE("run(Lorg/junit/runner/Runner;)", "org/junit/runner/", "JUnitCore"),
    RUN_STARTED("fireTestRunStarted(", Packages.NOTIFICATION, "RunNotifier"),
    TEST_STARTED("fireTestStarted(", Packages.NOTIFICATION, "RunNotifier"),
    TEST_FAILED("fireTestFailure(", Packages.NOTIFICATION, "RunNotifier"),
    TEST_ABORTED("fireTestAssumptionFailed(", Packages.NOTIFICATION, "RunNotifier"),
    TEST_IGNORED("fireTestIgnored(", Packages.NOTIFICATION, "RunNotifier"),
    TEST_FINISHED("fireTestFinished(", Packages.NOTIFICATION, "RunNotifier"),

    SUREFIRE_CORE("run(Lorg/junit/runner/Runner;)", Packages.MAVEN, "JUnitCore"),
    PROVIDER("invoke(", Packages.MAVEN, "JUnit4Provider"),
    PROVIDER_CLASS("executeTestSet(", Packages.MAVEN, "JUnit4Provider"),
    RUN_ORDER("orderTestClasses(", Packages.MAVEN, "DefaultRunOrderCalculator"),
    RERUNS("getRerunFailingTestsCount(", Packages.MAVEN, "TestRequest"),
    FAIL_FAST("getSkipAfterFailureCount(", Packages.MAVEN, "BaseProviderFactory"),
    ONE_THREAD("isNoThreading(", Packages.MAVEN, "JUnitCoreParameters"),
    FORKS("getEffectiveForkCount(", Packages.MAVEN, "AbstractSurefireMojo"),
    /** A failure in one module would hide the tests of the next. */
    GOES_ON("isTestFailureIgnore(", Packages.MAVEN, "SurefirePlugin"),
    /** Unless it is debugged, a fork keeps running `ps`, and halts if Maven seems late. */
    NO_WATCHDOG("isDebugging(", Packages.MAVEN, "ForkedBooter"),

    JVM_OPTIONS("getVmArguments(", "sun/management/", "VMManagementImpl");

    private static final class Packages {
        static final String LAUNCHER = "org/junit/platform/launcher/core/";
        static final String JUPITER = "org/junit/jupiter/engine/descriptor/";
        static final String NOTIFICATION = "org/junit/runner/notification/";
        static final String MAVEN = "org/apache/maven/";
    }

    final String method;
    private final String prefix;
    private final String[] classes;

    Hook(String method, String prefix, String... classes) {
        this.method = method;
        this.prefix = prefix;
        this.classes = classes;
    }

    boolean isIn(String className) {
        if (className.startsWith(prefix)) {
            for (String name : classes) {
                if (className.substring(className.lastIndexOf('/') + 1).equals(name)) {
                    return true;
                }
            }
        }
        return false;
    }

    void before(Object self, Object[] arguments) {
        switch (this) {
            case PLAN:
                Platform.open(arguments[0]);
                break;
            case PREPARE:
                Platform.report(STARTED, self, null);
                break;
            case STARTED:
            case SKIPPED:
            case FINISHED:
                Platform.report(this, arguments[0], arguments[arguments.length - 1]);
                break;
            case CORE:
            case SUREFIRE_CORE:
                JUnit4.open(self, arguments[0]);
                break;
            case PROVIDER_CLASS:
                JUnit4.openProvider(self, arguments[2]);
                break;
            case RUN_STARTED:
            case TEST_FAILED:
            case TEST_ABORTED:
            case TEST_IGNORED:
            case TEST_FINISHED:
                JUnit4.report(this, self, arguments[0]);
                break;
            case RUN_ORDER:
                NativeCommand.noteRunOrder((Object[]) Reflect.field(self, "runOrder"));
                break;
            default:
                break;
        }
    }

    Object after(Object result, Object self, Object[] arguments) {
        switch (this) {
            case PLAN:
                Platform.close(arguments[0]);
                return result;
            case ENGINES:
                return Platform.sortEngines(self, (Iterable<?>) result);
            case SETTING:
                boolean isParallel = String.valueOf(arguments[0]).endsWith(".parallel.enabled");
                boolean isOff = isParallel && !Platform.keepsParallelSetting();
                return isOff ? Optional.of("false") : result;
            case INVOCATION:
                return Platform.allows(arguments[0]) ? result : (Object) 0;
            case TEST_STARTED:
                JUnit4.report(this, self, arguments[0]);
                return result;
            case CORE:
            case SUREFIRE_CORE:
            case PROVIDER:
                JUnit4.close(self);
                return result;
            case RERUNS:
            case FAIL_FAST:
                return 0;
            case ONE_THREAD:
            case GOES_ON:
            case NO_WATCHDOG:
                return 1;
            case FORKS:
                return Math.min((Integer) result, 1);
            case JVM_OPTIONS:
                return Collections.unmodifiableList(Agent.withoutOurOptions((List<?>) result));
            default:
                return result;
        }
    }
}

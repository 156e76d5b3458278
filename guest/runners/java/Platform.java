package rewindagent;

import static rewindagent.Reflect.call;

import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Follows the launcher of the JUnit Platform, which runs JUnit 5 and other engines. */
final class Platform {
    private static final String LAUNCHER = "org.junit.platform.launcher.core.";
    private static final String[] AUTOMATIC = {
        "TestEngine", "TestExecutionListener", "LauncherSessionListener",
        "LauncherDiscoveryListener", "PostDiscoveryFilter",
    };

    private static volatile Platform running;
    private static boolean isReadingSettings;

    /** The test plan whose execution is the group, and the engines' trees in it. */
    private final Object owner, discovered;

    private final Group group;
    private final Plan plan = new Plan();
    private final Map<Object, Plan.Node> nodes = new IdentityHashMap<>();
    /** By their unique ids, the methods of which only some invocations are chosen. */
    private final Map<String, Plan.Node> limited = new HashMap<>();

    private final boolean pinsAll, isParallel;

    private Platform(Object owner) {
        this.owner = owner;
        String getter = Reflect.has(owner, "getRoot") ? "getRoot" : "getDiscoveryResult";
        discovered = Reflect.has(owner, getter) ? call(owner, getter) : owner;
        String methodOrder = setting("junit.jupiter.testmethod.order.default");
        String classOrder = setting("junit.jupiter.testclass.order.default");
        isReadingSettings = true;
        isParallel = setting("junit.jupiter.execution.parallel.enabled").equalsIgnoreCase("true");
        isReadingSettings = false;
        plan.hasOrderer = !methodOrder.isEmpty() || !classOrder.isEmpty();
        pinsAll = !methodOrder.isEmpty() && !methodOrder.endsWith("$Random")
                && !methodOrder.endsWith("$OrderAnnotation");
        for (Object engine : (Iterable<?>) call(discovered, "getTestEngines")) {
            if (!add(plan.root, treeOf(engine)).children.isEmpty()) {
                Group.rehearse(engine.getClass(), () -> rehearse(engine));
            }
        }
        group = new Group("junit5", owner.getClass().getClassLoader());
    }

    private String setting(String key) {
        if (!Reflect.has(discovered, "getConfigurationParameters")) {
            return "";
        }
        Object settings = call(discovered, "getConfigurationParameters");
        return ((Optional<?>) call(settings, "get", key)).map(String::valueOf).orElse("").trim();
    }

    /** Otherwise JUnit is told that parallel execution is off. */
    static boolean keepsParallelSetting() {
        Platform self = running;
        return isReadingSettings || Group.isInTest() || self != null && self.group.isTogether;
    }

    private Object treeOf(Object engine) {
        boolean isOld = Reflect.has(discovered, "getTestDescriptorFor");
        return call(discovered, isOld ? "getTestDescriptorFor" : "getEngineTestDescriptor", engine);
    }

    /** The project's listeners and extensions must not hear of it. */
    private void rehearse(Object engine) {
        ClassLoader loader = owner.getClass().getClassLoader();
        ClassLoader engineLoader = engine.getClass().getClassLoader();
        String api = "org.junit.jupiter.api.";
        Class<?> sample;
        if (call(engine, "getId").equals("junit-jupiter")) {
            sample = Reflect.link(engineLoader, "Sample", "TestStandIn", api + "Test",
                    "BeforeStandIn", api + "BeforeEach", "AssertStandIn", api + "Assertions");
        } else if (call(engine, "getId").equals("junit-vintage")) {
            sample = JUnit4.sample(engineLoader);
        } else {
            return;
        }
        Object config = call(Reflect.load(loader, LAUNCHER + "LauncherConfig"), "builder");
        for (String kind : AUTOMATIC) {
            if (Reflect.has(config, "enable" + kind + "AutoRegistration")) {
                call(config, "enable" + kind + "AutoRegistration", false);
            }
        }
        Object engines = arrayOf(loader, "org.junit.platform.engine.TestEngine", 1);
        Array.set(engines, 0, Reflect.make(engine.getClass()));
        call(config, "addTestEngines", engines);
        Object selector = call(
                Reflect.load(loader, "org.junit.platform.engine.discovery.DiscoverySelectors"),
                "selectClass", sample);
        Object request =
                call(Reflect.load(loader, LAUNCHER + "LauncherDiscoveryRequestBuilder"), "request");
        call(request, "selectors", Collections.singletonList(selector));
        call(request, "configurationParameter", "junit.jupiter.extensions.autodetection.enabled",
                "false");
        if (Reflect.has(request, "enableImplicitConfigurationParameters")) {
            call(request, "enableImplicitConfigurationParameters", false);
        }
        Class<?> factory = Reflect.load(loader, LAUNCHER + "LauncherFactory");
        call(call(factory, "create", call(config, "build")), "execute", call(request, "build"),
                arrayOf(loader, "org.junit.platform.launcher.TestExecutionListener", 0));
    }

    private static Object arrayOf(ClassLoader loader, String type, int length) {
        return Array.newInstance(Reflect.load(loader, type), length);
    }

    static synchronized void open(Object testPlan) {
        if (Group.isRunning() || Reflect.has(testPlan, "getEngineTestDescriptor")) {
            return; // the latter is no plan, but a part of one or a run of the test kit
        }
        Platform self = new Platform(testPlan);
        running = self;
        if (self.group.open()) {
            List<Plan.Node> engines = new ArrayList<>(self.plan.root.children);
            self.group.choose(self.plan);
            engines.forEach(self::arrange);
        }
    }

    static void close(Object testPlan) {
        Platform self = running;
        if (self != null && self.owner == testPlan) {
            running = null;
            self.group.close();
        }
    }

    private static Collection<?> childrenOf(Object descriptor) {
        return new ArrayList<>((Set<?>) call(descriptor, "getChildren"));
    }

    private static String idOf(Object descriptor) {
        return call(descriptor, "getUniqueId").toString();
    }

    private static boolean isVintage(Object descriptor) {
        return descriptor.getClass().getName().startsWith("org.junit.vintage.")
                && Reflect.has(descriptor, "getDescription");
    }

    private Plan.Node add(Plan.Node parent, Object descriptor) {
        Object source = ((Optional<?>) call(descriptor, "getSource")).orElse(null);
        boolean hasClass = source != null && Reflect.has(source, "getClassName");
        String className = hasClass ? (String) call(source, "getClassName") : parent.className;
        String name = className;
        String method = null;
        if (isVintage(descriptor)) {
            name = JUnit4.nameOf(call(descriptor, "getDescription"));
        } else if (hasClass && Reflect.has(source, "getMethodName")) {
            name = String.join("#", className, (String) call(source, "getMethodName"));
            method = name + "(" + call(source, "getMethodParameterTypes") + ")";
        } else if (!hasClass) {
            String own = (String) call(descriptor, "getLegacyReportingName");
            boolean isAtTop = parent == plan.root || parent.parent == plan.root;
            name = isAtTop ? own : parent.name + "#" + own;
        }
        Plan.Node node = plan.add(parent, descriptor, Group.oneLine(name), className);
        node.isTest = (Boolean) call(descriptor, "isTest");
        boolean isJupiter = descriptor.getClass().getName().startsWith("org.junit.jupiter.");
        node.method = isJupiter ? method : null;
        nodes.put(descriptor, node);
        childrenOf(descriptor).forEach(child -> add(node, child));
        return node;
    }

    /** Engines run what is in their trees, in that order. Vintage leaves it to JUnit 4. */
    private void arrange(Plan.Node node) {
        if (node.rank == Plan.UNCHOSEN) {
            node.children.clear();
        }
        if (!node.invocations.isEmpty() || !group.leftOut.isEmpty()) {
            limited.put(idOf(node.handle), node);
        }
        if (isVintage(node.handle)) {
            Object runner = call(call(node.handle, "toRequest"), "getRunner");
            JUnit4.arrange(runner, node, descriptor -> call(descriptor, "getDescription"));
            return;
        }
        boolean isSuite = node.handle.getClass().getSimpleName().equals("SuiteTestDescriptor");
        for (Object child : childrenOf(node.handle)) {
            if (isSuite) {
                arrange(nodes.get(child)); // it starts these engines whatever its tree holds
            } else {
                call(node.handle, "removeChild", child);
            }
        }
        for (int i = 0; !isSuite && i < node.children.size(); i++) {
            call(node.handle, "addChild", node.children.get(i).handle);
            arrange(node.children.get(i));
        }
    }

    static Iterable<?> sortEngines(Object discovered, Iterable<?> engines) {
        Platform self = running;
        if (self == null || self.discovered != discovered || self.plan.root.rank == Plan.UNCHOSEN) {
            return engines;
        }
        List<Object> sorted = new ArrayList<>();
        engines.forEach(sorted::add);
        sorted.sort(Comparator.comparingInt(engine -> self.nodes.get(self.treeOf(engine)).rank));
        return sorted;
    }

    /** The id of an invocation is that of its method with a segment such as /[kind:#2] added. */
    static boolean allows(Object uniqueId) {
        Platform self = running;
        if (self == null || self.limited.isEmpty()) {
            return true;
        }
        String id = uniqueId.toString();
        Plan.Node method = self.limited.get(id.substring(0, Math.max(id.lastIndexOf("/["), 0)));
        if (method == null) {
            return true;
        }
        String name = method.name.concat(indexIn(id));
        return method.invocations.isEmpty() ? !self.group.leftOut.contains(name)
                : !isTemplate(method) || method.invocations.contains(name);
    }

    private static boolean isTemplate(Plan.Node node) {
        return node.handle.getClass().getSimpleName().equals("TestTemplateTestDescriptor");
    }

    private static String indexIn(String id) {
        int at = id.lastIndexOf(":#");
        return at > id.lastIndexOf("/[") ? "[".concat(id.substring(at + 2)) : "";
    }

    /** `result` is a TestExecutionResult if the event is FINISHED. */
    static void report(Hook event, Object descriptor, Object result) {
        Platform self = running;
        if (self != null) {
            self.take(event, descriptor, result);
        }
    }

    /** Null for the tests of a launcher that a test has started. */
    private Plan.Node nodeOf(Object descriptor) {
        Plan.Node node = nodes.get(descriptor);
        if (node != null) {
            return node;
        }
        Optional<?> above = (Optional<?>) call(descriptor, "getParent");
        Plan.Node parent = above.map(this::nodeOf).orElse(null);
        if (parent == null) {
            return null;
        }
        String index = indexIn(idOf(descriptor));
        String own = index.isEmpty() ? "#" + call(descriptor, "getLegacyReportingName") : index;
        String name = parent.name.concat(Group.oneLine(own));
        node = plan.add(parent, descriptor, name, parent.className);
        node.isTest = (Boolean) call(descriptor, "isTest");
        node.isDynamic = true;
        nodes.put(descriptor, node);
        return node;
    }

    /** An event can come twice, since a suite's engine passes on those of the engines in it. */
    private synchronized void take(Hook event, Object descriptor, Object result) {
        Plan.Node node = nodeOf(descriptor);
        if (node == null || node.hasEnded) {
            return;
        }
        if (event == Hook.STARTED) {
            begin(node);
            return;
        }
        String status = event == Hook.SKIPPED ? "ABORTED" : call(result, "getStatus").toString();
        if (status.equals("FAILED")) {
            Optional<?> failure = (Optional<?>) call(result, "getThrowable");
            end(node, "fail", (Throwable) failure.orElse(null));
        } else {
            end(node, status.equals("ABORTED") ? "skip" : "pass", null);
        }
    }

    /** The tests of a factory share one instance and are made in turn, so their order is meant. */
    private void begin(Plan.Node node) {
        if (node.isTest && !node.hasStarted) {
            boolean isPinned = node.isDynamic && !isTemplate(node.parent)
                    || pinsAll && !isVintage(node.handle)
                    || plan.hasOrderer && hasOrderAnnotation(node);
            group.begin(node.name, node.className,
                    isPinned ? "pinned" : isParallel && isConcurrent(node) ? "parallel" : "");
        }
        node.hasStarted = true;
    }

    /** JUnit itself decides which tests really overlap, by their modes and locks. */
    private static boolean isConcurrent(Plan.Node node) {
        return node.handle != null
                && (Reflect.has(node.handle, "getExecutionMode")
                        && call(node.handle, "getExecutionMode").toString().equals("CONCURRENT")
                        || isConcurrent(node.parent));
    }

    private static boolean hasOrderAnnotation(Plan.Node node) {
        if (!Reflect.has(node.handle, "getTestMethod")) {
            return false;
        }
        Method method = (Method) call(node.handle, "getTestMethod");
        return Arrays.toString(method.getAnnotations()).contains("@org.junit.jupiter.api.Order(");
    }

    private void end(Plan.Node node, String verdict, Throwable failure) {
        if (node.isTest) {
            begin(node);
            group.end(node.name, node.className, verdict, failure);
        } else if (!verdict.equals("pass")) {
            endUnstarted(node, verdict, failure);
            if (verdict.equals("fail") || node.children.isEmpty()) {
                group.begin(node.name, node.className, "pinned");
                group.end(node.name, node.className,
                        verdict.equals("fail") ? "fail,outside" : verdict, failure);
            }
        }
        node.hasEnded = true;
    }

    /** The tests that a container has kept from running share its verdict. */
    private void endUnstarted(Plan.Node node, String verdict, Throwable failure) {
        for (int i = 0; node.children.isEmpty() && i < node.invocations.size(); i++) {
            group.begin(node.invocations.get(i), node.className, "");
            group.end(node.invocations.get(i), node.className, verdict, failure);
        }
        for (Plan.Node child : node.children) {
            if (child.isTest && !child.hasEnded) {
                end(child, verdict, failure);
            } else if (!child.hasEnded) {
                endUnstarted(child, verdict, failure);
            }
        }
    }
}

package gprof.daemon;

import gprof.Reflect;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import org.gradle.api.invocation.Gradle;

/** What we need of Gradle beyond its public API. Whatever is missing is null. */
final class GradleInternals {
    private static final String MANAGER = "org.gradle.internal.operations.BuildOperationListenerManager";
    private static final String REGISTRY = "org.gradle.internal.service.ServiceRegistry";
    private static final Pattern ON_THE_WAY_TO_THE_MANAGER =
        Pattern.compile("org\\.gradle\\.internal\\.(logging|operations|event|dispatch)\\..*");
    private static final int MOST_OBJECTS_SEARCHED = 20_000;

    private final ClassLoader loader = Gradle.class.getClassLoader();
    private Object manager;
    private Long buildsSoFar;
    private Object cancellation;
    /** Null where this build's scripts did not run, as on a configuration cache hit. */
    Boolean isSingleUse;
    Long maxWorkers;
    Boolean parallel;
    Boolean parallelModels;
    Boolean isolatedProjects;
    Boolean cacheRequested;
    /** False only where Gradle itself says that it uses no configuration cache. */
    boolean mayCache;
    /** Such a build is never a cache hit. */
    boolean refreshesDependencies;
    private List<String> lastConfiguredProperties = Collections.emptyList();

    Class<?> type(String name) throws ClassNotFoundException {
        return Class.forName(name, false, loader);
    }

    void learnFrom(Object gradle) {
        if (manager == null) {
            manager = service(gradle, MANAGER);
        }
        Object daemon = service(gradle, "org.gradle.launcher.daemon.server.scaninfo.DaemonScanInfo");
        buildsSoFar = Reflect.number(daemon, "getNumberOfBuilds");
        isSingleUse = Reflect.is(daemon, "isSingleUse");
        cancellation = service(gradle, "org.gradle.initialization.BuildCancellationToken");
        Object parameters = Reflect.get(gradle, "getStartParameter");
        maxWorkers = Reflect.number(parameters, "getMaxWorkerCount");
        parallel = Reflect.is(parameters, "isParallelProjectExecutionEnabled");
        refreshesDependencies = Reflect.is(parameters, "isRefreshDependencies");
        lastConfiguredProperties = propertiesOf(parameters);
        // Gradle turns the cache off for most syncs, whatever was asked for.
        Object decided = service(gradle, "org.gradle.internal.buildtree.BuildModelParameters");
        // It has another name in the Gradles after 9.3.
        Object mayOverlap = Reflect.get(decided, "isParallelModelBuilding");
        parallelModels = (Boolean) (mayOverlap != null ? mayOverlap : Reflect.get(decided, "isParallelToolingApiActions"));
        isolatedProjects = (Boolean) Reflect.get(decided, "isIsolatedProjects");
        Object isCaching = Reflect.get(decided, "isConfigurationCache");
        mayCache = !Boolean.FALSE.equals(isCaching);
        cacheRequested = isCaching instanceof Boolean
            ? (Boolean) isCaching
            : Reflect.is(parameters, "getConfigurationCache", "get") || Reflect.is(parameters, "configurationCache");
    }

    /** As `-Pname=value`, for the hook to mask. A cache hit's entry may also hold those of the build that stored it. */
    List<String> commandLineProperties(Object startParameter) {
        List<String> properties = propertiesOf(startParameter);
        properties.addAll(lastConfiguredProperties);
        return properties;
    }

    /** Reads the fields, since Gradle may make an input of the configuration cache of what a getter returns. */
    private static List<String> propertiesOf(Object startParameter) {
        List<String> properties = new ArrayList<>();
        for (String field : new String[] {"projectProperties", "systemPropertiesArgs"}) {
            Object map = Reflect.get(startParameter, field);
            if (map instanceof Map) {
                ((Map<?, ?>) map).forEach((name, value) -> properties.add("-P" + name + "=" + value));
            }
        }
        return properties;
    }

    /**
     * Gradle 7 prints "0 problems were found" and a link if the configuration cache has any input
     * to report. This keeps gprof's value source out of that report. It stays in the fingerprint.
     */
    void omitFromCacheReport(Object gradle) {
        if (!Boolean.TRUE.equals(cacheRequested) || !String.valueOf(version()).startsWith("7.")) {
            return;
        }
        String prefix = "org.gradle.configurationcache.fingerprint.ConfigurationCacheFingerprint";
        try {
            Object registry = Reflect.get(gradle, "getServices");
            ClassLoader plugins = (ClassLoader) Reflect.get(service(gradle, "org.gradle.initialization.ClassLoaderRegistry"), "getPluginsClassLoader");
            Object controller = type(REGISTRY).getMethod("get", Class.class).invoke(registry, plugins.loadClass(prefix + "Controller"));
            Object writer = Reflect.get(controller, "writingState", "fingerprintWriter");
            Object host = Reflect.get(writer, "host");
            Class<?>[] types = {plugins.loadClass(prefix + "Writer$Host")};
            Reflect.set(writer, "host", Proxy.newProxyInstance(plugins, types, (proxy, method, arguments) -> {
                boolean ours = method.getName().equals("reportInput") && CachedHooks.isOwnInput(String.valueOf(arguments[0]));
                try {
                    return ours ? null : method.invoke(host, arguments);
                } catch (InvocationTargetException thrown) {
                    throw thrown.getCause();
                }
            }));
        } catch (ReflectiveOperationException | RuntimeException | LinkageError otherVersion) {
            // Gradle then prints its line, and nothing else changes.
        }
    }

    void forgetBuild() {
        cancellation = null;
        maxWorkers = null;
        parallel = null;
        parallelModels = null;
        isolatedProjects = null;
        cacheRequested = null;
        refreshesDependencies = false;
    }

    /** Gradle changes the daemon's environment for each build, and knows how to on each system. */
    void removeVariable(String name) {
        try {
            Object services = callStatic("org.gradle.internal.nativeintegration.services.NativeServices", "getInstance");
            Class<?> type = type("org.gradle.internal.nativeintegration.ProcessEnvironment");
            Object environment = type(REGISTRY).getMethod("get", Class.class).invoke(services, type);
            type.getMethod("maybeRemoveEnvironmentVariable", String.class).invoke(environment, name);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError otherVersion) {
            // The build then has one variable more.
        }
    }

    long buildsSoFar() {
        return buildsSoFar == null ? 0 : buildsSoFar;
    }

    boolean wasCancelled() {
        return Reflect.is(cancellation, "isCancellationRequested");
    }

    String version() {
        return Reflect.text(callStatic("org.gradle.util.GradleVersion", "current"), "getVersion");
    }

    boolean isAtLeast(int major, int minor) {
        String[] parts = version().split("[.-]");
        int own = Integer.parseInt(parts[0]);
        return own > major || own == major && Integer.parseInt(parts[1]) >= minor;
    }

    /** When the operation began that this thread is in, or else now. */
    long operationStartMs() {
        Long start = Reflect.number(callStatic("org.gradle.internal.operations.CurrentBuildOperationRef", "instance"), "get", "getStartTime");
        return start != null ? start : System.currentTimeMillis();
    }

    /** The daemon-wide `BuildOperationListenerManager`. */
    Object listenerManager() throws ReflectiveOperationException {
        if (manager == null) {
            manager = search(callStatic("org.slf4j.LoggerFactory", "getILoggerFactory"), type(MANAGER));
        }
        return manager;
    }

    Object service(Object gradle, String name) {
        try {
            Object registry = Reflect.get(gradle, "getServices");
            return type(REGISTRY).getMethod("get", Class.class).invoke(registry, type(name));
        } catch (ReflectiveOperationException | RuntimeException | LinkageError missing) {
            return null;
        }
    }

    <T> T service(Object owner, Class<T> type) {
        return type.cast(service(owner, type.getName()));
    }

    private Object callStatic(String owner, String method) {
        try {
            return type(owner).getMethod(method).invoke(null);
        } catch (ReflectiveOperationException | LinkageError missing) {
            return null;
        }
    }

    /**
     * When a new daemon's first build is a cache hit, no script hands us a service. But Gradle's
     * logger forwards to the manager, so a search of its fields gets there, and runs none of
     * Gradle's code on the way.
     */
    private static Object search(Object start, Class<?> wanted) throws IllegalAccessException {
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        Queue<Object> next = new ArrayDeque<>(Collections.singleton(start == null ? "" : start));
        while (!next.isEmpty() && seen.size() < MOST_OBJECTS_SEARCHED) {
            Object object = next.remove();
            if (wanted.isInstance(object)) {
                return object;
            }
            for (Object neighbour : neighbours(object)) {
                if (neighbour != null && seen.add(neighbour)) {
                    next.add(neighbour);
                }
            }
        }
        return null;
    }

    private static Collection<?> neighbours(Object object) throws IllegalAccessException {
        if (object instanceof AtomicReference) {
            return Collections.singleton(((AtomicReference<?>) object).get());
        } else if (object instanceof Collection && object.getClass().getName().startsWith("java.util.")) {
            return Arrays.asList(((Collection<?>) object).toArray());
        } else if (Proxy.isProxyClass(object.getClass())) {
            return Collections.singleton(Proxy.getInvocationHandler(object));
        }
        Collection<Object> values = new ArrayList<>();
        for (Class<?> type = object.getClass(); ON_THE_WAY_TO_THE_MANAGER.matcher(type.getName()).matches(); type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers()) && !field.getType().isPrimitive()) {
                    field.setAccessible(true);
                    values.add(field.get(object));
                }
            }
        }
        return values;
    }
}

package gprof.daemon;

import gprof.Reflect;
import java.util.Locale;
import java.util.Optional;

/** The operations that a timeline keeps, each with the `…BuildOperationType`s that Gradle gives it. */
enum OperationKind {
    BUILD(false),
    LOAD_BUILD(false, "LoadBuild"),
    INIT_SCRIPTS(false),
    SETTINGS(false, "EvaluateSettings"),
    BUILD_SRC(false, "BuildBuildSrc"),
    CONFIGURATION(false, "ConfigureBuild"),
    PROJECT(false, "ConfigureProject"),
    SCRIPT(false, "ApplyScriptPlugin"),
    SCRIPT_COMPILATION(false, "CompileScript"),
    PLUGIN(false, "ApplyPlugin"),
    CALLBACK(true, "ExecuteListener", "ExecuteDomainObjectCollectionCallback"),
    /** It is noted, and not written as an operation. */
    TASK_REGISTRATION(false, "RegisterTask"),
    TASK_CREATION(false, "RealizeTask"),
    RESOLUTION(false, "ResolveConfigurationDependencies"),
    DOWNLOAD(true, "ExternalResourceRead", "ExternalResourceReadMetadata", "ExternalResourceList"),
    TASK_GRAPH(false, "CalculateTaskGraph", "CalculateTreeTaskGraph"),
    CACHE_CHECK(false, "ConfigurationCacheCheckFingerprint"),
    CACHE_LOAD(false, "ConfigurationCacheLoad"),
    CACHE_STORE(false, "ConfigurationCacheStore"),
    EXECUTION(false),
    TASK(false, "ExecuteTask"),
    SNAPSHOT(true, "SnapshotTaskInputs"),
    WORK(false, "ExecuteWorkItem"),
    TRANSFORM(true, "ExecuteScheduledTransformationStep", "ExecutePlannedTransformStep", "ExecuteTransformAction"),
    JAVA_COMPILATION(false, "CompileJava"),
    BUILD_CACHE(true, "BuildCacheRemoteLoad", "BuildCacheRemoteStore", "BuildCacheLocalLoad", "BuildCacheLocalStore",
        "BuildCacheArchivePack", "BuildCacheArchiveUnpack"),
    TEST_PROCESS(false, "ExecuteTest"),
    TEST_CLASS(false),
    MODEL(false, "QueryToolingModel");

    private static final ClassValue<Optional<OperationKind>> BY_DETAILS = new ClassValue<Optional<OperationKind>>() {
        @Override
        protected Optional<OperationKind> computeValue(Class<?> details) {
            for (OperationKind kind : values()) {
                for (String type : kind.types) {
                    if (isA(details, "." + type + "BuildOperationType$Details")) {
                        return Optional.of(kind);
                    }
                }
            }
            return Optional.empty();
        }
    };

    final String label = name().toLowerCase(Locale.ROOT).replace('_', '-');
    final boolean skippedWhenBrief;
    private final String[] types;

    OperationKind(boolean skippedWhenBrief, String... types) {
        this.skippedWhenBrief = skippedWhenBrief;
        this.types = types;
    }

    /** Null for an operation that is not kept. */
    static OperationKind of(Object operation) {
        Object details = Reflect.get(operation, "getDetails");
        OperationKind kind = details == null ? null : BY_DETAILS.get(details.getClass()).orElse(null);
        return kind != null ? kind : byName(String.valueOf(Reflect.get(operation, "getDisplayName")));
    }

    /** Some have no details, or had none in older versions. */
    private static OperationKind byName(String name) {
        if (name.equals("Run build")) {
            return BUILD;
        } else if (name.startsWith("Run init scripts")) {
            return INIT_SCRIPTS;
        } else if (name.startsWith("Run tasks")) {
            return EXECUTION;
        } else if (name.startsWith("Load configuration cache state")) {
            return CACHE_LOAD;
        } else if (name.startsWith("Store configuration cache state")) {
            return CACHE_STORE;
        } else if (name.startsWith("Build model '") || name.startsWith("Build parameterized model '")) {
            return MODEL;
        }
        return null;
    }

    private static boolean isA(Class<?> type, String suffix) {
        if (type == null) {
            return false;
        }
        boolean found = type.getName().endsWith(suffix) || isA(type.getSuperclass(), suffix);
        for (Class<?> implemented : type.getInterfaces()) {
            found = found || isA(implemented, suffix);
        }
        return found;
    }
}

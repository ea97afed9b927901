package gprof.daemon;

import gprof.Generated;
import gprof.Reflect;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.invocation.Gradle;
import org.gradle.api.model.ObjectFactory;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Provider;
import org.gradle.api.provider.ProviderFactory;
import org.gradle.build.event.BuildEventsListenerRegistry;

/**
 * Registers the classes of `gprof.cached` with one build. The configuration cache takes only classes of Gradle's own
 * loaders, and needs their jar for as long as an entry lasts. So that is a copy among Gradle's caches, which neither an
 * upgrade nor `gprof disable` touches.
 */
final class CachedHooks {
    private static final String START_CLASS = "GprofStart";
    /** Named after the class, so that `isOwnInput` knows both by one word. */
    private static final String JAR_NAME = START_CLASS + "-" + Generated.VERSION + ".jar";

    private final GradleInternals internals;
    private final Gradle build;
    private final File jar;
    private final ClassLoader loader;

    private CachedHooks(GradleInternals internals, Gradle build, File jar) throws ReflectiveOperationException {
        this.internals = internals;
        this.build = build;
        this.jar = jar;
        loader = loaderOfJar();
    }

    /** Gives the build a class loader for the jar. */
    static CachedHooks loadInto(Gradle build, GradleInternals internals) throws IOException, ReflectiveOperationException {
        File jar = new File(build.getGradleUserHomeDir(), "caches/gprof/" + JAR_NAME);
        if (!jar.isFile()) {
            copy(new File(build.getGradleUserHomeDir(), "gprof/agent.jar").toPath(), jar.toPath());
        }
        return new CachedHooks(internals, build, jar);
    }

    /** Whether Gradle's description of an input of the configuration cache is that of one of `start`'s. */
    static boolean isOwnInput(String description) {
        return description.contains(START_CLASS);
    }

    /** Another daemon may do the same at the same time. */
    private static void copy(Path source, Path target) throws IOException {
        Path fresh = Files.createTempFile(Files.createDirectories(target.getParent()), null, null);
        try {
            Files.copy(source, fresh, StandardCopyOption.REPLACE_EXISTING);
            Files.move(fresh, target, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            Files.deleteIfExists(fresh);
            if (!Files.exists(target)) {
                throw failure;
            }
        }
    }

    private ClassLoader loaderOfJar() throws ReflectiveOperationException {
        Class<?> scopes = internals.type("org.gradle.api.internal.initialization.ClassLoaderScope");
        Object scope = null;
        for (Method method : scopes.getMethods()) {
            if (method.getName().equals("createChild")) {
                // Later Gradles also take the scope's origin, which may be null.
                scope = method.invoke(Reflect.get(build, "getClassLoaderScope"), Arrays.copyOf(new Object[] {"gprof"}, method.getParameterCount()));
            }
        }
        Object path = internals.type("org.gradle.internal.classpath.DefaultClassPath").getMethod("of", Iterable.class).invoke(null, Arrays.asList(jar));
        scopes.getMethod("local", internals.type("org.gradle.internal.classpath.ClassPath")).invoke(scope, path);
        return (ClassLoader) scopes.getMethod("getLocalClassLoader").invoke(scopes.getMethod("lock").invoke(scope));
    }

    /** Starts this build's recording, and that of each build that reuses its entry. */
    @SuppressWarnings("unchecked")
    void start(Object settings, List<String> words) throws ClassNotFoundException {
        ProviderFactory providers = internals.service(settings, ProviderFactory.class);
        // Gradle checks inputs in order. If the jar is deleted, it drops the entry before it looks for a class.
        RegularFileProperty file = internals.service(settings, ObjectFactory.class).fileProperty();
        file.set(jar);
        read(providers.fileContents(file).getAsBytes());
        read(providers.of(loader.loadClass("gprof.cached." + START_CLASS),
            spec -> ((ListProperty<String>) Reflect.get(spec.getParameters(), "getWords")).set(words)));
    }

    private void read(Provider<?> provider) {
        (internals.isAtLeast(7, 4) ? provider : provider.forUseAtConfigurationTime()).get();
    }

    void stopAtEnd() throws ClassNotFoundException {
        Provider<?> stop = build.getSharedServices().registerIfAbsent("gprof", loader.loadClass("gprof.cached.GprofStop"), spec -> {});
        internals.service(build, BuildEventsListenerRegistry.class).onTaskCompletion(stop);
        stop.get();
    }
}

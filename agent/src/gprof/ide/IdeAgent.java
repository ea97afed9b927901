package gprof.ide;

import java.io.File;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.security.ProtectionDomain;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;

/** The `-javaagent`. Whatever goes wrong here, the IDE starts as it would have without it. */
public final class IdeAgent {
    private static boolean installed;

    private IdeAgent() {}

    public static void premain(String arguments, Instrumentation instrumentation) {
        agentmain(arguments, instrumentation);
    }

    public static synchronized void agentmain(String arguments, Instrumentation instrumentation) {
        try {
            if (!installed) {
                installed = true;
                install(instrumentation);
            }
        } catch (Throwable failure) {
            System.err.println("gprof: its agent is off (" + failure + "); run `gprof agent` again");
        }
    }

    private static void install(Instrumentation instrumentation) throws Exception {
        // An IDE's own system class loader may give its classes no code source.
        String self = IdeAgent.class.getResource("IdeAgent.class").toString();
        File jar = new File(new URI(self.substring("jar:".length(), self.lastIndexOf("!/"))));
        Rules rules = new Rules(new File(jar.getParentFile(), "rules.tsv"));
        OpenSync.folder = jar.getParentFile();
        MethodHooks.rules = rules;
        new ThreadPoller(rules).start();

        File asm = new File(jar.getParentFile(), "asm.jar");
        if (!asm.isFile()) {
            System.err.println("gprof: ASM is missing, so its agent polls thread names and hooks no method");
            return;
        }
        // A loader of their own keeps our ASM and the IDE's apart.
        URL[] jars = {jar.toURI().toURL(), asm.toURI().toURL()};
        Map<String, Set<String>> targets = rules.hookedMethods();
        Object weaver = new URLClassLoader(jars, null).loadClass("gprof.ide.weave.Weaver")
            .getConstructor(Map.class, String.class).newInstance(targets, MethodHooks.class.getName());
        // Hooked code finds the hooks this way, and must not be the first to learn that it can't.
        if (ClassLoader.getSystemClassLoader().loadClass(MethodHooks.class.getName()) != MethodHooks.class) {
            throw new IllegalStateException("the system class loader does not hold the agent");
        }
        instrumentation.addTransformer(new Transformer(weaver, targets.keySet()), true);
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (targets.containsKey(loaded.getName().replace('.', '/'))) {
                instrumentation.retransformClasses(loaded);
            }
        }
    }

    private static final class Transformer implements ClassFileTransformer {
        private final BiFunction<String, byte[], byte[]> weaver;
        private final Set<String> classes;

        @SuppressWarnings("unchecked")
        Transformer(Object weaver, Set<String> classes) {
            this.weaver = (BiFunction<String, byte[], byte[]>) weaver;
            this.classes = classes;
        }

        /** If this throws, the JVM keeps the class as it was. */
        @Override
        public byte[] transform(ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
            return classes.contains(name) ? weaver.apply(name, bytes) : null;
        }
    }
}

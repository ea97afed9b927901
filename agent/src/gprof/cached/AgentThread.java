package gprof.cached;

import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.function.BiConsumer;
import org.gradle.api.invocation.Gradle;

/** Finds the agent as the init script does, since a cache hit runs no script. */
public final class AgentThread {
    public static final String NAME = "gprof agent";

    private AgentThread() {}

    /** With a Gradle user `home`, it starts the agent if the daemon has none. */
    @SuppressWarnings("unchecked")
    static void tell(String event, Object subject, String home) {
        try {
            ThreadGroup group = Thread.currentThread().getThreadGroup();
            while (group.getParent() != null) {
                group = group.getParent();
            }
            Thread[] threads = new Thread[64];
            Object agent = null;
            for (int at = group.enumerate(threads, false) - 1; at >= 0; at--) {
                agent = threads[at].getName().equals(NAME) ? threads[at] : agent;
            }
            if (agent == null && home != null) {
                URL[] jar = {new File(home, "gprof/agent.jar").toURI().toURL()};
                agent = new URLClassLoader(jar, Gradle.class.getClassLoader()).loadClass("gprof.daemon.DaemonAgent")
                    .getMethod("launch", ThreadGroup.class).invoke(null, group);
            }
            if (agent != null) {
                ((BiConsumer<String, Object>) agent).accept(event, subject);
            }
        } catch (Exception | LinkageError failure) {
            if (home != null) {
                System.err.println("gprof: no profile: its agent can't be loaded (" + failure + "); run `gprof status`");
            }
        }
    }
}

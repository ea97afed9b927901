package gprof.daemon;

import gprof.Reflect;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.gradle.api.invocation.Gradle;

/**
 * Ties the agent to the start and the end of a build whose init script runs. What the configuration cache sees of this
 * must not depend on whether the build is profiled, since profiled and plain builds share their entries.
 */
final class BuildHooks {
    private final DaemonAgent agent;
    private final GradleInternals internals;
    private final Gradle build;
    /** The start and the end of each stretch that gprof has taken of the build. */
    private final List<Long> times = new ArrayList<>();

    BuildHooks(DaemonAgent agent, GradleInternals internals, Gradle build) {
        this.agent = agent;
        this.internals = internals;
        this.build = build;
    }

    void install() {
        // Gradle began the script's operation before it compiled the script, and all of that is gprof's cost.
        times.add(internals.operationStartMs());
        build.settingsEvaluated(agent::checkSettings);
        if (internals.isAtLeast(6, 6)) {
            build.beforeSettings(this::beforeSettings);
            times.add(System.currentTimeMillis());
        } else {
            startWithoutConfigurationCache();
        }
    }

    private void beforeSettings(Object settings) {
        times.add(System.currentTimeMillis());
        try {
            agent.configure(build);
            List<String> words = words((File) Reflect.get(settings, "getSettingsDir"));
            if (internals.mayCache) {
                CachedHooks hooks = CachedHooks.loadInto(build, internals);
                hooks.start(settings, words);
                hooks.stopAtEnd();
            } else {
                agent.accept("start", words);
                if (agent.needsStop()) {
                    CachedHooks.loadInto(build, internals).stopAtEnd();
                } else if (agent.hasCachedHooks) {
                    // Gradle drops a class loader that one build does not use, yet holds on to its classes.
                    CachedHooks.loadInto(build, internals);
                }
            }
            tellCost();
        } catch (Throwable failure) {
            Recording.say("no profile: its init script failed (" + failure + "); run `gprof status`");
        }
    }

    /** These Gradles have no hook before the settings script, so look for that as Gradle is about to. */
    private void startWithoutConfigurationCache() {
        File current = (File) Reflect.get(build, "getStartParameter", "getCurrentDir");
        File root = (File) Reflect.get(build, "getStartParameter", "getSettingsFile", "getParentFile");
        for (File folder = current; root == null && folder != null; folder = folder.getParentFile()) {
            if (new File(folder, "settings.gradle").isFile() || new File(folder, "settings.gradle.kts").isFile()) {
                root = folder;
            }
        }
        agent.configure(build);
        agent.accept("start", words(root == null ? current : root));
        build.buildFinished(result -> {
            if (Reflect.get(result, "getFailure") != null) {
                agent.accept("failure", null);
            }
            agent.accept("stop", null);
        });
        tellCost();
    }

    private List<String> words(File root) {
        List<String> words = new ArrayList<>(Arrays.asList(build.getGradleUserHomeDir().getPath(), root.getPath()));
        Reflect.each(build, "getStartParameter", "getTaskNames").forEach(name -> words.add((String) name));
        return words;
    }

    private void tellCost() {
        times.add(System.currentTimeMillis());
        agent.noteOwnCost(times);
    }
}

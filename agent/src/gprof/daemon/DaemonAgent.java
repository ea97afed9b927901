package gprof.daemon;

import gprof.Hook;
import gprof.Reflect;
import gprof.cached.AgentThread;
import java.io.File;
import java.io.IOException;
import java.net.URLClassLoader;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import org.gradle.api.invocation.Gradle;

/**
 * gprof inside a Gradle daemon: the init script's one point of contact, and the thread that
 * samples waits. It has a class loader of its own, which Gradle does not instrument, so nothing
 * that it reads becomes an input of the configuration cache.
 */
public final class DaemonAgent extends Thread implements BiConsumer<String, Object> {
    private final GradleInternals gradle = new GradleInternals();
    private final OperationListener listener = new OperationListener(this);
    private final OutputFolders outputs = new OutputFolders(gradle);
    private final LoopGuard loopGuard = new LoopGuard();
    private final RunVariable runVariable = new RunVariable();
    private volatile Recording recording;
    /** A daemon replaces its system properties for each build, so they tell builds apart. */
    private Object startedWith;
    private long builds;
    /** Whether a build of this daemon has loaded the classes of `gprof.cached`. */
    volatile boolean hasCachedHooks;

    private DaemonAgent(ThreadGroup group) {
        super(group, AgentThread.NAME);
        setDaemon(true);
        setContextClassLoader(null);
    }

    public static Thread launch(ThreadGroup group) throws IOException, ReflectiveOperationException {
        URLClassLoader own = (URLClassLoader) DaemonAgent.class.getClassLoader();
        if (Hook.IS_WINDOWS && own.getURLs()[0].getProtocol().equals("file")) {
            try (URLClassLoader jar = own) {
                return (Thread) JarInMemory.copyOf(jar).loadClass(DaemonAgent.class.getName())
                    .getMethod("launch", ThreadGroup.class).invoke(null, group);
            }
        }
        DaemonAgent agent = new DaemonAgent(group);
        agent.start();
        return agent;
    }

    /** Hears from the init script and from `gprof.cached`, which know the agent's class by no name. */
    @Override
    public synchronized void accept(String event, Object subject) {
        try {
            if (event.equals("script")) {
                new BuildHooks(this, gradle, (Gradle) subject).install();
            } else if (event.equals("files")) {
                hasCachedHooks = true;
                // On a configuration cache hit, only a file collection leads to that service.
                Object patterns = Reflect.get(subject, "patternSetFactory");
                Object set = Reflect.get(patterns, "createPatternSet");
                outputs.hideFrom(Reflect.get(set != null ? set : Reflect.get(patterns, "create"), "patternSpecFactory"));
            } else if (event.equals("start")) {
                startBuild((List<?>) subject);
            } else if (recording != null && event.equals("failure")) {
                recording.noteFailure();
            } else if (event.equals("stop") && needsStop()) {
                finishBuild(null);
                // The builds of one --continuous command share their properties.
                startedWith = null;
            }
        } catch (Throwable failure) {
            Recording.say("no profile: " + failure);
        }
    }

    /** For a build whose scripts run. */
    synchronized void configure(Gradle build) {
        harmlessly(() -> {
            gradle.learnFrom(build);
            gradle.omitFromCacheReport(build);
            outputs.hideFrom(gradle.service(build, "org.gradle.api.tasks.util.internal.PatternSpecFactory"));
        });
    }

    synchronized void checkSettings(Object settings) {
        harmlessly(() -> checkProjects(Reflect.get(settings, "getRootProject")));
    }

    /** Gradle would fail the build with whatever is thrown. */
    private static void harmlessly(Runnable step) {
        try {
            step.run();
        } catch (Throwable failure) {
            Recording.say("no profile: " + failure);
        }
    }

    synchronized void noteOwnCost(List<Long> times) {
        if (recording != null) {
            recording.noteOwnCost(times);
        }
    }

    /** With the listener, a build is finished when its root operation ends, which has the outcome. */
    boolean needsStop() {
        return recording != null && !listener.isInstalled();
    }

    /** `words` are the Gradle user home, the root folder and the requested tasks. */
    private void startBuild(List<?> words) throws Exception {
        boolean sameProperties = startedWith == System.getProperties();
        if (recording != null && listener.isInstalled() || sameProperties && !listener.sawNewBuild()) {
            forgetUnrecordedBuild();
            return;
        }
        finishBuild(null);
        startedWith = System.getProperties();
        builds++;
        File root = Switch.projectOf(new File(words.get(1).toString()).getCanonicalFile());
        File home = new File(words.get(0).toString());
        String run = runVariable.take(startedWith, gradle);
        File wanted = Switch.binaryFor(run, home, root);
        File binary = wanted != null && loopGuard.allows(startedWith) ? wanted : null;
        Timeline timeline = listener.claim(binary != null);
        if (binary == null) {
            outputs.refresh(home, root);
            gradle.forgetBuild();
            return;
        }
        boolean newDaemon = builds == 1 && gradle.buildsSoFar() <= 1;
        recording = Recording.start(binary, run, home, root, words.subList(2, words.size()), newDaemon, gradle, timeline);
        // The hook has listed this build's folder by now.
        outputs.refresh(home, root);
        if (recording != null && recording.hasTimeline()) {
            // The listener did not see gprof's own script being applied, so mark its classes as gprof's.
            timeline.noteScripts(new Throwable().getStackTrace());
            listener.install(gradle);
            LockSupport.unpark(this);
        } else {
            listener.claim(false);
            forgetUnrecordedBuild();
        }
    }

    /** A settings script that lists folders uses no file tree, so nothing can be hidden from it. */
    private void checkProjects(Object parent) {
        for (Object project : Reflect.each(parent, "getChildren")) {
            Object folder = Reflect.get(project, "getProjectDir");
            if (folder instanceof File && outputs.contains((File) folder)) {
                Recording.say("the settings script takes " + folder + " for a project, which can fail the build, but that folder "
                    + "is gprof's; delete it and " + Recording.HOW_TO_MOVE + ", or have the script skip it");
            }
            checkProjects(project);
        }
    }

    /** A cache hit runs no script, so it would be recorded with this build's settings if they stayed. */
    private void forgetUnrecordedBuild() {
        if (recording == null) {
            gradle.forgetBuild();
        }
    }

    /** `end` is the root operation's finish event, where there is one. */
    synchronized void finishBuild(Object end) {
        Recording finished = recording;
        recording = null;
        if (finished != null) {
            loopGuard.recorded(finished.finish(Reflect.number(end, "getStartTime"), Reflect.get(end, "getFailure"), gradle));
            gradle.forgetBuild();
        }
    }

    @Override
    public void run() {
        while (true) {
            Thread.interrupted();
            long pause = tick();
            if (pause > 0) {
                LockSupport.parkNanos(pause);
            } else {
                LockSupport.park();
            }
        }
    }

    /** A method of its own, so that no finished recording stays on the parked thread's stack. */
    private long tick() {
        try {
            Recording current = recording;
            return current == null ? 0 : current.tick();
        } catch (Throwable failure) {
            // Out of memory, most likely. The build may yet recover.
            return 1_000_000_000L;
        }
    }
}

package gprof.cached;

import java.util.List;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.ValueSource;
import org.gradle.api.provider.ValueSourceParameters;

/** Gradle reads a value source again before it reuses a cache entry, so this runs in every build. */
public abstract class GprofStart implements ValueSource<String, GprofStart.Parameters> {
    public interface Parameters extends ValueSourceParameters {
        /** The Gradle user home, the root folder and the requested tasks. */
        ListProperty<String> getWords();

        /** Always empty. It leads the agent to Gradle's file services when no script runs. */
        ConfigurableFileCollection getNoFiles();
    }

    @Override
    public String obtain() {
        List<String> words = getParameters().getWords().get();
        AgentThread.tell("start", words, words.get(0));
        AgentThread.tell("files", getParameters().getNoFiles(), null);
        return "gprof";
    }
}

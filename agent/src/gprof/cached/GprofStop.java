package gprof.cached;

import org.gradle.api.services.BuildService;
import org.gradle.api.services.BuildServiceParameters;
import org.gradle.tooling.events.FailureResult;
import org.gradle.tooling.events.FinishEvent;
import org.gradle.tooling.events.OperationCompletionListener;

/** Ends a recording that does not follow Gradle's operations. */
public abstract class GprofStop implements BuildService<BuildServiceParameters.None>, OperationCompletionListener, AutoCloseable {
    @Override
    public void onFinish(FinishEvent event) {
        if (event.getResult() instanceof FailureResult) {
            AgentThread.tell("failure", null, null);
        }
    }

    @Override
    public void close() {
        AgentThread.tell("stop", null, null);
    }
}

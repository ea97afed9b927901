package gprof.daemon;

/**
 * The variable by which `gprof run` asks for a recording. It is taken out of the build's environment, since Gradle reuses
 * a compiler's JVM only if that has the same variables, and a test could read it.
 */
final class RunVariable {
    static final String NAME = "GPROF_RUN";

    private Object command;
    private String value;

    /** `command` is the same for the builds of one --continuous command, whose environment is set only once. */
    String take(Object command, GradleInternals gradle) {
        String now = System.getenv(NAME);
        if (now != null || command != this.command) {
            value = now;
        }
        this.command = command;
        if (now != null) {
            gradle.removeVariable(NAME);
        }
        return value;
    }
}

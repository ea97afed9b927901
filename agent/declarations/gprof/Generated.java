package gprof;

/** build.rs writes the real one. */
public interface Generated {
    /** The pattern that `credential-words.txt` makes. */
    String CREDENTIAL_NAME = "";
    /** A hash of the agent's sources. */
    String VERSION = "";
}

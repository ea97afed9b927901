/**
 * What the configuration cache stores of gprof. Gradle loads these classes itself, apart from the agent's, and may run
 * them with an agent of another version.
 */
package gprof.cached;

package gprof;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.Locale;
import javax.management.JMException;
import javax.management.ObjectName;

/** Runs a hook's `jcmd` commands in this JVM, so that a daemon records itself where nothing can attach to it. */
final class Diagnostics {
    private Diagnostics() {}

    /** `request` is a file, a bar, and a command. The file gets the output, and a zero that ends it. */
    static void run(String request) {
        String[] parts = request.split("\\|", 2);
        try {
            byte[] output = (output(parts[1]) + "\0").getBytes(StandardCharsets.UTF_8);
            Files.write(Paths.get(parts[0]), output, StandardOpenOption.WRITE);
        } catch (IOException | RuntimeException unwritable) {
            // The hook waits in vain, and says so.
        }
    }

    private static String output(String command) {
        // Flight Recorder's threads inherit this loader, and would keep a build's classes for good.
        Thread.currentThread().setContextClassLoader(ClassLoader.getSystemClassLoader());
        // `JFR.start` is the operation `jfrStart`.
        String[] words = command.split("[. ]", 3);
        String operation = words[0].toLowerCase(Locale.ROOT) + Character.toUpperCase(words[1].charAt(0)) + words[1].substring(1);
        try {
            return String.valueOf(ManagementFactory.getPlatformMBeanServer().invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"), operation,
                new Object[] {new String[] {words[2]}}, new String[] {String[].class.getName()}));
        } catch (JMException | RuntimeException | LinkageError failure) {
            return failure.toString();
        }
    }
}

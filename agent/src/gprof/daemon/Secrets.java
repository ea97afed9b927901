package gprof.daemon;

import gprof.Generated;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Keeps a stored hash from confirming a guess. A file that may hold a credential is hashed with a
 * key that is not stored with the recording. `capture/file_hashes.rs` provides that, and git's list.
 */
final class Secrets {
    private static final Pattern NAME = Pattern.compile(Generated.CREDENTIAL_NAME);
    private static final Pattern FILE = Pattern.compile("(?i)^(\\.env.*|\\.netrc|\\.npmrc|(local|gradle)\\.properties)$|\\.(jks|p12|pfx|pem|gpg)$");
    private static final String[] COMPILED = {".class", ".jar", ".aar"};
    /** `TokenStore.java` is about credentials, so its name says nothing. */
    private static final String[] SOURCE = {".java", ".kt", ".groovy", ".scala"};
    private static final int SHORT_FILE_BYTES = 4096;
    private static final int HASH_DIGITS = 8;
    /** The hook gives git two. */
    private static final int LIST_SECONDS = 3;

    /** Starts each keyed hash, so that only those of one key are compared. */
    final String keyMark;
    private final String key;
    private final File trackedList;
    private Set<String> tracked;

    Secrets(String key, File trackedList) {
        this.key = key;
        this.trackedList = trackedList;
        keyMark = Digest.hex(key, 6) + "-";
    }

    static boolean isProperty(String name) {
        return NAME.matcher(name).find();
    }

    /** What is stored of Gradle's hash of a file. `path` is its place from the project's root. */
    String storedHash(String hash, File file, String path, boolean inSecretProperty) {
        return inSecretProperty || mayHoldCredential(file, path)
            ? keyMark + Digest.hex(key + hash, HASH_DIGITS)
            : hash.substring(0, HASH_DIGITS);
    }

    private boolean mayHoldCredential(File file, String path) {
        if (endsWithAny(path, COMPILED)) {
            return false;
        }
        String name = file.getName();
        boolean isNamedSo = !endsWithAny(name, SOURCE) && (isProperty(name) || FILE.matcher(name).find());
        return isNamedSo || !tracked().contains(path) && file.length() <= SHORT_FILE_BYTES;
    }

    private static boolean endsWithAny(String path, String[] endings) {
        for (String ending : endings) {
            if (path.endsWith(ending)) {
                return true;
            }
        }
        return false;
    }

    /** The hook asks git while the build starts, so the list is nearly always there by the first task. */
    private synchronized Set<String> tracked() {
        if (tracked == null) {
            long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(LIST_SECONDS);
            while (!trackedList.exists() && deadline - System.nanoTime() > 0) {
                LockSupport.parkNanos(1_000_000);
            }
            try (BufferedReader names = TaskThreadFiles.open(trackedList)) {
                tracked = names.lines().collect(Collectors.toSet());
            } catch (IOException | UncheckedIOException missing) {
                tracked = Collections.emptySet();
            }
        }
        return tracked;
    }
}

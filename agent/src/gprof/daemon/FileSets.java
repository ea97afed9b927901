package gprof.daemon;

import static gprof.Reflect.get;
import static gprof.Reflect.text;

import gprof.Json;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The files of an input property, from Gradle's `CurrentFileCollectionFingerprint`. Each folder
 * among its roots is a part of its own, because one folder of classes is on many class paths.
 */
final class FileSets {
    private final FingerprintStore store;
    private final Places places;
    private final Secrets secrets;

    FileSets(FingerprintStore store, Places places, Secrets secrets) {
        this.store = store;
        this.places = places;
        this.secrets = secrets;
    }

    String idOf(Object fingerprint, boolean isSecret, Collection<String> within) {
        Object roots = get(fingerprint, "getRootHashes");
        // Gradle's own hash leaves out where the files are, unless their paths matter to the task.
        String key = "set " + secrets.keyMark + isSecret + text(fingerprint, "getHash") + roots.hashCode()
            + text(fingerprint, "getStrategyIdentifier");
        return store.idOf(key, within, inner -> {
            Set<?> rootPaths = (Set<?>) get(roots, "keySet");
            List<Object> entries = new ArrayList<>();
            List<Map.Entry<?, ?>> files = new ArrayList<>();
            String root = null;
            for (Map.Entry<?, ?> file : ((Map<?, ?>) get(fingerprint, "getFingerprints")).entrySet()) {
                String path = (String) file.getKey();
                if (root == null || !Places.isWithin(path, root)) {
                    addRoot(files, isSecret, entries, inner);
                    files.clear();
                    root = rootOf(path, rootPaths);
                }
                files.add(file);
            }
            addRoot(files, isSecret, entries, inner);
            return new Json().put("entries", entries);
        });
    }

    private static String rootOf(String path, Set<?> roots) {
        for (File folder = new File(path); folder != null; folder = folder.getParentFile()) {
            if (roots.contains(folder.getPath())) {
                return folder.getPath();
            }
        }
        return path;
    }

    private void addRoot(List<Map.Entry<?, ?>> files, boolean isSecret, List<Object> entries, Set<String> within) {
        if (files.size() == 1) {
            entries.add(entry(files.get(0), isSecret));
        } else if (!files.isEmpty()) {
            long hash = 0;
            for (Map.Entry<?, ?> file : files) {
                hash = (hash * 1_000_003 + file.getKey().hashCode()) * 1_000_003 + file.getValue().hashCode();
            }
            entries.add(store.idOf("root " + secrets.keyMark + isSecret + hash + files.get(0).getKey(), within, none -> {
                List<Object> own = new ArrayList<>();
                files.forEach(file -> own.add(entry(file, isSecret)));
                return new Json().put("entries", own);
            }));
        }
    }

    /** Its path, its hash, and how many of the path's last names matter to the task. */
    private List<Object> entry(Map.Entry<?, ?> file, boolean isSecret) {
        String path = places.shorten((String) file.getKey());
        String normalized = text(file.getValue(), "getNormalizedPath");
        int names = normalized.isEmpty() ? 0 : names(normalized.equals(file.getKey()) ? path : normalized);
        if ("Directory".equals(text(file.getValue(), "getType"))) {
            return Arrays.asList(path + "/", "", names);
        }
        String hash = text(file.getValue(), "getNormalizedContentHash");
        return Arrays.asList(path, secrets.storedHash(hash, new File((String) file.getKey()), path, isSecret), names);
    }

    private static int names(String path) {
        int count = 1;
        for (int at = path.indexOf('/'); at >= 0; at = path.indexOf('/', at + 1)) {
            count++;
        }
        return count;
    }
}

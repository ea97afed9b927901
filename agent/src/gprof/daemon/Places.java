package gprof.daemon;

import gprof.Json;
import java.io.File;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;

/** The folders that differ between checkouts and machines. Paths are spelled from the nearest one. */
final class Places {
    private static final String PROJECT = ".";

    private final Map<String, String> names = new TreeMap<>(Comparator.<String>reverseOrder());

    Places(File root, File gradleHome) {
        add("~", new File(System.getProperty("user.home", "")));
        add("$JAVA_HOME", new File(System.getProperty("java.home", "")));
        add("$GRADLE_USER_HOME", gradleHome);
        add(PROJECT, root);
    }

    private void add(String name, File folder) {
        if (folder.isAbsolute() && folder.getParent() != null) {
            names.put(folder.getPath(), name);
        }
    }

    static boolean isWithin(String path, String folder) {
        return path.startsWith(folder) && (path.length() == folder.length() || path.charAt(folder.length()) == File.separatorChar);
    }

    String shorten(String path) {
        // In reverse order a folder comes before those that hold it.
        for (Map.Entry<String, String> place : names.entrySet()) {
            if (isWithin(path, place.getKey())) {
                String rest = path.substring(place.getKey().length()).replace(File.separatorChar, '/');
                return place.getValue().equals(PROJECT) && !rest.isEmpty() ? rest.substring(1) : place.getValue() + rest;
            }
        }
        return path.replace(File.separatorChar, '/');
    }

    boolean areIn(String text) {
        return names.keySet().stream().anyMatch(folder -> text.endsWith(folder) || text.contains(folder + File.separator));
    }

    /** Enough to tell that one of them is elsewhere in another build. */
    Json hashes() {
        Json hashes = new Json();
        names.forEach((folder, name) -> hashes.put(name, Digest.hex(folder, 8)));
        return hashes;
    }

    @Override
    public String toString() {
        return names.toString();
    }
}

package gprof.daemon;

import static gprof.Reflect.each;
import static gprof.Reflect.get;
import static gprof.Reflect.text;

import gprof.Json;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;

/**
 * What each task's inputs were, from what Gradle has hashed anyway: no file is read, and none of
 * the build's code runs. Hashes are cut so short that they show a change and little else.
 */
final class Fingerprints {
    private static final int DEEPEST_VALUE = 8;

    final FingerprintStore store;
    private final Places places;
    private final FileSets fileSets;
    private final Map<String, String> tasks = new ConcurrentSkipListMap<>();

    Fingerprints(File storeFolder, File root, File gradleHome, Secrets secrets) {
        places = new Places(root, gradleHome);
        store = new FingerprintStore(storeFolder, places);
        fileSets = new FileSets(store, places, secrets);
    }

    /** `result` is that of the operation which hashed the task's inputs. */
    void add(String task, Object result) {
        Object state = get(result, "getBeforeExecutionState", "get");
        try {
            if (task != null && state != null) {
                tasks.put(task, idOf(result, state));
            }
        } catch (RuntimeException otherVersion) {
            // The report says which tasks have none.
        }
    }

    private String idOf(Object result, Object state) {
        Set<String> sets = new HashSet<>();
        Json files = new Json();
        ((Map<?, ?>) get(state, "getInputFileProperties")).forEach((name, fingerprint) -> files.put((String) name, new Json()
            .put("set", fileSets.idOf(fingerprint, Secrets.isProperty((String) name), sets))
            .put("normalization", text(fingerprint, "getStrategyIdentifier").toLowerCase(Locale.ROOT).replace('_', '-'))));
        List<String> outputs = new ArrayList<>();
        ((Map<?, ?>) get(state, "getOutputFileLocationSnapshots")).values().forEach(snapshot -> addRoots(snapshot, outputs));
        String overlap = text(state, "getDetectedOverlappingOutputs", "get", "getOverlappedFilePath");
        Json record = new Json().put("files", files).put("outputs", outputs).put("overlap", overlap == null ? null : places.shorten(overlap));
        byte[] cacheKey = (byte[]) get(result, "getHashBytes");
        String key = cacheKey == null ? null : "task " + Digest.hex(Digest.hex(cacheKey, 32) + record, 32);
        return store.idOf(key, new HashSet<>(), inner -> {
            inner.addAll(sets);
            return withCode(record, result).put("values", values(result, state));
        });
    }

    private void addRoots(Object snapshot, List<String> roots) {
        String path = text(snapshot, "getAbsolutePath");
        if (path != null) {
            roots.add(places.shorten(path));
        }
        each(snapshot, "snapshots").forEach(part -> addRoots(part, roots));
    }

    private static Json withCode(Json record, Object result) {
        StringBuilder actions = new StringBuilder(String.valueOf(get(result, "getActionClassNames")));
        each(result, "getActionClassLoaderHashesBytes").forEach(hash -> actions.append(Arrays.toString((byte[]) hash)));
        byte[] loader = (byte[]) get(result, "getClassLoaderHashBytes");
        return record.put("class_path", loader == null ? null : Digest.hex(loader, 4)).put("actions", Digest.hex(actions.toString(), 4));
    }

    private Json values(Object result, Object state) {
        Json values = new Json();
        Map<?, ?> hashes = (Map<?, ?>) get(result, "getInputValueHashesBytes");
        ((Map<?, ?>) get(state, "getInputProperties")).forEach((name, value) -> {
            byte[] hash = hashes == null || Secrets.isProperty((String) name) ? null : (byte[]) hashes.get(name);
            boolean isCode = value.getClass().getName().endsWith("ImplementationSnapshot");
            values.put((String) name, new Json().put("hash", hash == null ? null : Digest.hex(hash, 4))
                .put("holds", isCode ? "code" : holdsPath(value, 0) ? "path" : null));
        });
        return values;
    }

    /** Takes one of Gradle's `ValueSnapshot`s. */
    private boolean holdsPath(Object value, int depth) {
        if (value instanceof String) {
            return places.areIn((String) value);
        } else if (value == null || depth > DEEPEST_VALUE || !value.getClass().getName().startsWith("org.gradle.internal.snapshot.")) {
            return false;
        }
        for (String members : new String[] {"elements", "entries"}) {
            for (Object member : each(value, members)) {
                if (holdsPath(member, depth + 1)) {
                    return true;
                }
            }
        }
        return holdsPath(get(value, "getValue"), depth + 1);
    }

    void close() {
        Json ids = new Json();
        tasks.forEach(ids::put);
        store.close(new Json().put("places", places.hashes()).put("tasks", ids));
    }
}

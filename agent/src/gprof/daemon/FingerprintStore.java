package gprof.daemon;

import gprof.Json;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/**
 * Names each part of a build's fingerprints by its content, and hands the hook only those that
 * `.profiles` lacks, as `store/fingerprints.rs` reads them.
 */
final class FingerprintStore {
    /** What the last recorded build made of each key, so that an unchanged part is not visited. */
    private static volatile Map<String, List<String>> remembered = Collections.emptyMap();
    private static volatile String rememberedPlaces;

    final RecordFile file = new RecordFile();
    private final File folder;
    private final Map<String, List<String>> earlier;
    private final Map<String, List<String>> parts = new ConcurrentHashMap<>();
    private final Set<String> used = ConcurrentHashMap.newKeySet();
    private Set<String> stored;

    FingerprintStore(File folder, Places places) {
        this.folder = folder;
        earlier = places.toString().equals(rememberedPlaces) ? remembered : Collections.emptyMap();
        remembered = parts;
        rememberedPlaces = places.toString();
    }

    /**
     * Returns the part's id. `describe` is called unless the part of this key is stored; it gets
     * a list for the ids of the parts that it refers to. All these ids are added to `within`.
     */
    String idOf(String key, Collection<String> within, Function<Set<String>, Object> describe) {
        List<String> ids = key == null ? null : parts.get(key);
        if (ids == null) {
            ids = key == null ? null : earlier.get(key);
            if (ids != null && stored().containsAll(ids)) {
                used.addAll(ids);
            } else {
                ids = add(describe);
            }
            if (key != null) {
                parts.put(key, ids);
            }
        }
        within.addAll(ids);
        return ids.get(0);
    }

    private List<String> add(Function<Set<String>, Object> describe) {
        Set<String> inner = new HashSet<>();
        String text = describe.apply(inner).toString();
        String id = Digest.hex(text, 16);
        if (used.add(id) && !stored().contains(id)) {
            file.add(id + "\t" + text);
        }
        List<String> ids = new ArrayList<>(Collections.singletonList(id));
        ids.addAll(inner);
        return ids;
    }

    private synchronized Set<String> stored() {
        if (stored == null) {
            stored = new HashSet<>();
            File[] packs = folder.listFiles((parent, name) -> name.endsWith(".pack"));
            for (File pack : packs == null ? new File[0] : packs) {
                stored.addAll(listedIn(pack));
            }
        }
        return stored;
    }

    /** The ids in the first line of a pack, `store/parts.rs`; none if the pack is damaged. */
    private static List<String> listedIn(File pack) {
        if (!pack.isFile()) {
            return Collections.emptyList();
        }
        try (BufferedReader lines = TaskThreadFiles.open(pack)) {
            String first = lines.readLine();
            List<String> ids = new ArrayList<>();
            long length = first.length() + 1;
            for (String entry : first.split(" ")) {
                int colon = entry.indexOf(':');
                ids.add(entry.substring(0, colon));
                length += Long.parseLong(entry.substring(colon + 1));
            }
            return length == pack.length() ? ids : Collections.emptyList();
        } catch (IOException | RuntimeException damaged) {
            return Collections.emptyList();
        }
    }

    void close(Json index) {
        file.add("index\t" + index.put("parts", new TreeSet<>(used)));
        file.close();
    }
}

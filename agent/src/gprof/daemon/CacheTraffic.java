package gprof.daemon;

import gprof.Json;
import gprof.Reflect;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** What one task asked of the build caches and gave them. The key stays out: it hashes every input. */
final class CacheTraffic {
    private final List<String> steps = new CopyOnWriteArrayList<>();
    private volatile Long bytes;

    void add(Object operation, Object result) {
        String cache = String.valueOf(Reflect.get(operation, "getDisplayName")).contains(" remote ") ? "remote-" : "local-";
        if (Reflect.get(result, "isHit") != null) {
            steps.add(cache + (Reflect.is(result, "isHit") ? "hit" : "miss"));
        } else if (Reflect.is(result, "isStored")) {
            steps.add(cache + "store");
        }
        for (Long size : new Long[] {Reflect.number(result, "getArchiveSize"), Reflect.number(operation, "getDetails", "getArchiveSize")}) {
            bytes = size != null && size > 0 ? size : bytes;
        }
    }

    void addTo(Json task) {
        task.put("cache", steps.isEmpty() ? null : steps).put("cache_bytes", bytes);
    }
}

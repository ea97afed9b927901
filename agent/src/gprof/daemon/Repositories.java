package gprof.daemon;

import static gprof.Reflect.each;
import static gprof.Reflect.get;
import static gprof.Reflect.text;

import java.net.URI;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Names the repository of a download, so that its address, which can hold credentials, stays out. */
final class Repositories {
    private final Map<String, String> namesByAddress = new ConcurrentHashMap<>();

    /** `resolution` is the operation that asked for the file, if there is one. Null if unknown. */
    String nameOf(String location, Object resolution) {
        for (Object repository : each(resolution, "getDetails", "getRepositories")) {
            Object properties = get(repository, "getProperties");
            Object address = properties instanceof Map ? ((Map<?, ?>) properties).get("URL") : null;
            String name = text(repository, "getName");
            if (address instanceof URI && name != null) {
                namesByAddress.put(address.toString().replaceFirst("/*$", "/"), name);
            }
        }
        String longest = "";
        for (String address : namesByAddress.keySet()) {
            if (location != null && location.startsWith(address) && address.length() > longest.length()) {
                longest = address;
            }
        }
        return namesByAddress.get(longest);
    }
}

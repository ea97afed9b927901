package gprof.daemon;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.net.URLConnection;
import java.net.URLStreamHandler;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Serves a jar's entries from memory. Windows can't replace or delete a jar that a daemon has open. */
final class JarInMemory extends URLStreamHandler {
    private final Map<String, byte[]> entries = new HashMap<>();

    /** A loader of the same classes as `loader`, which has one jar. */
    static ClassLoader copyOf(URLClassLoader loader) throws IOException {
        JarInMemory jar = new JarInMemory();
        byte[] buffer = new byte[8192];
        try (ZipInputStream zip = new ZipInputStream(loader.getURLs()[0].openStream())) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                ByteArrayOutputStream bytes = new ByteArrayOutputStream();
                for (int count = zip.read(buffer); count > 0; count = zip.read(buffer)) {
                    bytes.write(buffer, 0, count);
                }
                jar.entries.put("/" + entry.getName(), bytes.toByteArray());
            }
        }
        return new URLClassLoader(new URL[] {new URL("gprof", null, -1, "/", jar)}, loader.getParent());
    }

    @Override
    protected URLConnection openConnection(URL address) throws IOException {
        byte[] bytes = entries.get(address.getPath());
        if (bytes == null) {
            throw new FileNotFoundException(address.getPath());
        }
        return new URLConnection(address) {
            @Override
            public void connect() {}

            @Override
            public InputStream getInputStream() {
                return new ByteArrayInputStream(bytes);
            }
        };
    }
}

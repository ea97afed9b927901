package gprof.daemon;

import gprof.Generated;
import java.util.regex.Pattern;

/** Which inputs are named like a credential. Not even a cut hash of those leaves the daemon. */
final class Secrets {
    private static final Pattern NAME = Pattern.compile(Generated.CREDENTIAL_NAME);
    private static final Pattern FILE = Pattern.compile("(?i)^(\\.env.*|\\.netrc|\\.npmrc|(local|gradle)\\.properties)$|\\.(jks|p12|pfx|pem|gpg)$");
    /** `TokenStore.java` is about credentials, and holds none. */
    private static final String[] CODE = {".class", ".java", ".kt", ".jar", ".groovy", ".scala", ".aar"};

    private Secrets() {}

    static boolean isProperty(String name) {
        return NAME.matcher(name).find();
    }

    static boolean isFile(String path) {
        for (String extension : CODE) {
            if (path.endsWith(extension)) {
                return false;
            }
        }
        String name = path.substring(path.lastIndexOf('/') + 1);
        return NAME.matcher(name).find() || FILE.matcher(name).find();
    }
}

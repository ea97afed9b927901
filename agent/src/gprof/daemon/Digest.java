package gprof.daemon;

import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

final class Digest {
    private Digest() {}

    static BigInteger of(String algorithm, String text) {
        return new BigInteger(1, bytes(algorithm, text));
    }

    /** The first digits of the text's hash. */
    static String hex(String text, int digits) {
        return hex(bytes("MD5", text), digits);
    }

    static String hex(byte[] hash, int digits) {
        char[] text = new char[Math.min(digits, hash.length * 2)];
        for (int i = 0; i < text.length; i++) {
            text[i] = Character.forDigit(hash[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15, 16);
        }
        return new String(text);
    }

    private static byte[] bytes(String algorithm, String text) {
        try {
            return MessageDigest.getInstance(algorithm).digest(text.getBytes(StandardCharsets.UTF_8));
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException(impossible);
        }
    }
}

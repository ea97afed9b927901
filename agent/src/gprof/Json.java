package gprof;

import java.util.Collection;

/** Writes one JSON object. A null value leaves its key out. */
public final class Json {
    private final StringBuilder text = new StringBuilder(160).append('{');

    public Json put(String key, Object value) {
        if (value != null) {
            text.append(text.length() > 1 ? "," : "");
            quote(key);
            text.append(':');
            append(value);
        }
        return this;
    }

    private void append(Object value) {
        if (value instanceof Json || value instanceof Number || value instanceof Boolean) {
            text.append(value);
        } else if (value instanceof Collection) {
            String separator = "";
            text.append('[');
            for (Object item : (Collection<?>) value) {
                text.append(separator);
                append(item);
                separator = ",";
            }
            text.append(']');
        } else {
            quote(String.valueOf(value));
        }
    }

    private void quote(String value) {
        text.append('"');
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c < ' ') {
                text.append(c < 16 ? "\\u000" : "\\u00").append(Integer.toHexString(c));
            } else {
                text.append(c == '"' || c == '\\' ? "\\" : "").append(c);
            }
        }
        text.append('"');
    }

    @Override
    public String toString() {
        return text + "}";
    }
}

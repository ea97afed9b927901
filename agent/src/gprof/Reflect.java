package gprof;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Reads the internals of programs whose versions we don't know: what is not there is null. */
public final class Reflect {
    private static final ClassValue<Map<String, Optional<AccessibleObject>>> MEMBERS =
        new ClassValue<Map<String, Optional<AccessibleObject>>>() {
            @Override
            protected Map<String, Optional<AccessibleObject>> computeValue(Class<?> type) {
                return new ConcurrentHashMap<>();
            }
        };

    private Reflect() {}

    /** Follows methods without parameters, or else fields, by name. */
    public static Object get(Object start, String... path) {
        Object value = start;
        for (int i = 0; i < path.length && value != null; i++) {
            value = step(value, path[i]);
        }
        return value;
    }

    public static String text(Object start, String... path) {
        Object value = get(start, path);
        return value == null ? null : value.toString();
    }

    public static Long number(Object start, String... path) {
        Object value = get(start, path);
        return value instanceof Number ? Long.valueOf(((Number) value).longValue()) : null;
    }

    public static boolean is(Object start, String... path) {
        return Boolean.TRUE.equals(get(start, path));
    }

    public static Iterable<?> each(Object start, String... path) {
        Object value = get(start, path);
        return value instanceof Iterable ? (Iterable<?>) value : java.util.Collections.emptyList();
    }

    /** Replaces a field's value, if there is such a field and it takes the value. */
    public static void set(Object owner, String name, Object value) {
        try {
            ((Field) find(owner.getClass(), name)).set(owner, value);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unwritable) {
            // The program goes on as it would without us.
        }
    }

    private static Object step(Object owner, String name) {
        try {
            Map<String, Optional<AccessibleObject>> members = MEMBERS.get(owner.getClass());
            Optional<AccessibleObject> known = members.get(name);
            if (known == null) {
                known = Optional.ofNullable(find(owner.getClass(), name));
                members.put(name, known);
            }
            AccessibleObject member = known.orElse(null);
            if (member instanceof Method) {
                return ((Method) member).invoke(owner);
            }
            return member == null ? null : ((Field) member).get(owner);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unreadable) {
            return null;
        }
    }

    private static AccessibleObject find(Class<?> type, String name) {
        try {
            return opened(type.getMethod(name));
        } catch (NoSuchMethodException notPublic) {
            for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
                for (Method method : owner.getDeclaredMethods()) {
                    if (method.getName().equals(name) && method.getParameterCount() == 0) {
                        return opened(method);
                    }
                }
                for (Field field : owner.getDeclaredFields()) {
                    if (field.getName().equals(name)) {
                        return opened(field);
                    }
                }
            }
            return null;
        }
    }

    private static AccessibleObject opened(AccessibleObject member) {
        member.setAccessible(true);
        return member;
    }
}

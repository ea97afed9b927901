import java.io.PrintStream;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.*;
import java.util.stream.Collectors;
import jdk.jfr.consumer.*;

/** Prints what the JDK's own parser finds: a kind, a tab and a collapsed line for each sample. */
public class Oracle {
    static final Map<String, String> SUFFIXES =
        Map.of("Interpreted", "_[0]", "JIT compiled", "_[j]", "Inlined", "_[i]");

    public static void main(String[] arguments) throws Exception {
        PrintStream out = new PrintStream(System.out, false, StandardCharsets.UTF_8);
        List<RecordedEvent> events = RecordingFile.readAllEvents(Path.of(arguments[0]));
        // Both describe the same allocations, so the throttled ones count only where they are alone.
        if (events.stream().anyMatch(event -> event.getEventType().getName().endsWith("TLAB"))) {
            events.removeIf(event -> event.getEventType().getName().endsWith("AllocationSample"));
        }
        for (RecordedEvent event : events) {
            String type = event.getEventType().getName().replace("com.oracle.", "");
            String line = switch (type) {
                case "jdk.ExecutionSample" -> line("cpu", event, null, 1);
                case "jdk.NativeMethodSample" -> line("native", event, null, 1);
                case "jdk.CPUTimeSample" -> line("cpu-time", event, null, 1);
                case "jdk.ObjectAllocationInNewTLAB" -> allocation(event, "tlabSize");
                case "jdk.ObjectAllocationOutsideTLAB" -> allocation(event, "allocationSize");
                case "jdk.ObjectAllocationSample" -> allocation(event, "weight");
                case "jdk.JavaMonitorEnter" -> lock(event, "monitorClass");
                case "jdk.ThreadPark" -> lock(event, "parkedClass");
                default -> null;
            };
            if (line != null) out.println(line);
        }
        out.flush();
    }

    static String allocation(RecordedEvent event, String size) {
        return line("alloc", event, "objectClass", event.getLong(size));
    }

    static String lock(RecordedEvent event, String object) {
        return line("lock", event, object, event.getDuration().toNanos());
    }

    static String line(String kind, RecordedEvent event, String object, long value) {
        List<String> frames = new ArrayList<>();
        RecordedThread thread =
            event.hasField("sampledThread") ? event.getThread("sampledThread") : event.getThread();
        if (thread != null) {
            String name = thread.getJavaName() != null ? thread.getJavaName() : thread.getOSName();
            frames.add("[" + name.replace(';', '|') + " tid=" + thread.getOSThreadId() + "]");
        }
        RecordedStackTrace stack = event.getStackTrace();
        if (stack != null) {
            if (stack.isTruncated()) frames.add("[truncated]");
            stack.getFrames().reversed().forEach(frame -> frames.add(spell(frame)));
        }
        if (object != null && event.getClass(object) != null) {
            frames.add(typeName(event.getClass(object).getName()));
        }
        if (frames.isEmpty()) frames.add("[no stack]");
        return kind + "\t" + String.join(";", frames) + " " + value;
    }

    static String spell(RecordedFrame frame) {
        RecordedMethod method = frame.getMethod();
        if (method == null) return "[unknown]";
        String parameters = MethodTypeDesc.ofDescriptor(method.getDescriptor()).parameterList().stream()
            .map(ClassDesc::displayName)
            .collect(Collectors.joining(", "));
        return method.getType().getName() + "." + method.getName() + "(" + parameters + ")"
            + (frame.getLineNumber() > 0 ? ":" + frame.getLineNumber() : "")
            + SUFFIXES.getOrDefault(frame.getType(), "");
    }

    static String typeName(String name) {
        if (!name.startsWith("[")) return name;
        String element = name.substring(1);
        if (element.length() == 1) return ClassDesc.ofDescriptor(element).displayName() + "[]";
        return typeName(element.startsWith("L") ? element.substring(1, element.length() - 1) : element) + "[]";
    }
}

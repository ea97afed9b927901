package gprof.ide;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** The table of IDE rules, as `capture/sync/agent.rs` writes it. `config/ide.rs` explains it. */
final class Rules {
    static final class ThreadRule {
        String marks;
        String text;
        Pattern pattern;
    }

    static final class MethodRule {
        String marks;
        String owner;
        String method;
        String[] project;
        String[] onlyIf;
    }

    final List<ThreadRule> threads = new ArrayList<>();
    /** By `package/Class.method`. */
    final Map<String, MethodRule> methods = new HashMap<>();

    Rules(File table) throws IOException {
        for (String line : Files.readAllLines(table.toPath(), StandardCharsets.UTF_8)) {
            String[] cells = line.split("\t", -1);
            if (cells[0].equals("thread")) {
                ThreadRule rule = new ThreadRule();
                rule.marks = cells[1];
                rule.text = cells[2];
                rule.pattern = Pattern.compile(cells[3]);
                threads.add(rule);
            } else if (cells[0].equals("method")) {
                MethodRule rule = new MethodRule();
                rule.marks = cells[1];
                rule.owner = cells[2].replace('.', '/');
                rule.method = cells[3];
                rule.project = cells[4].split(" ");
                rule.onlyIf = cells[5].split(" ");
                methods.putIfAbsent(rule.owner + "." + rule.method, rule);
            }
        }
    }

    /** The names of the hooked methods of each class. */
    Map<String, Set<String>> hookedMethods() {
        Map<String, Set<String>> byClass = new HashMap<>();
        for (MethodRule rule : methods.values()) {
            byClass.computeIfAbsent(rule.owner, owner -> new HashSet<>()).add(rule.method);
        }
        return byClass;
    }
}

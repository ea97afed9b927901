package gprof.daemon;

import gprof.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** The tests of one class. Only the slowest keep their names, since a suite can have very many. */
final class TestCases {
    private static final int MOST_NAMED = 5;
    private static final long LEAST_NAMED_MS = 10;

    private static final class Case {
        Object operation;
        long start;
        long end;
    }

    private final List<Case> cases = new ArrayList<>();

    synchronized void add(Object operation, long start, long end) {
        Case one = new Case();
        one.operation = end - start >= LEAST_NAMED_MS ? operation : null;
        one.start = start;
        one.end = end;
        cases.add(one);
    }

    /** For tests that Gradle reports without a class around them. There is at least one. */
    synchronized Json addSpanTo(Json record) {
        return record.put("tests", cases.size())
            .put("start_ms", cases.stream().mapToLong(one -> one.start).min().orElse(0))
            .put("end_ms", cases.stream().mapToLong(one -> one.end).max().orElse(0));
    }

    synchronized Json addTo(Json record) {
        cases.sort(Comparator.comparingLong(one -> one.start));
        List<List<Long>> spans = new ArrayList<>();
        List<Long> last = null;
        long sum = 0;
        for (Case one : cases) {
            sum += one.end - one.start;
            if (last != null && one.start <= last.get(1) + 1) {
                last.set(1, Math.max(last.get(1), one.end));
            } else {
                last = Arrays.asList(one.start, one.end);
                spans.add(last);
            }
        }
        List<Json> slowest = new ArrayList<>();
        cases.stream().filter(one -> one.operation != null).sorted(Comparator.comparingLong(one -> one.start - one.end)).limit(MOST_NAMED)
            .forEach(one -> slowest.add(new Json().put("name", OperationFacts.testName(one.operation)).put("wall_ms", one.end - one.start)));
        return record.put("cases", new Json().put("sum_ms", sum).put("spans", spans).put("slowest", slowest));
    }
}

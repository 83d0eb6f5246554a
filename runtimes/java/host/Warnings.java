package tamworth;

import org.apache.pig.backend.hadoop.executionengine.physicalLayer.PigLogger;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Counts the calls of `EvalFunc.warn` for one request. As in Apache Pig, those of one kind are told
 * of once. It also lists the exceptions that the request has gone on after.
 */
final class Warnings implements PigLogger {
    static final Warnings OF_REQUEST = new Warnings();

    /** Causes may form a circle. */
    private static final int MOST_CAUSES = 20;

    /** The row that is being worked on, or -1. */
    int row = -1;

    /** For each kind, its first message, the count and the first row. */
    private final Map<Enum<?>, Object[]> counted = new LinkedHashMap<>();

    private final Map<Enum<?>, String> firstMessages = new LinkedHashMap<>();

    private ColumnWriter exceptions = new ColumnWriter();

    @Override
    public void warn(Object source, String message, Enum<?> kind) {
        String first = firstMessages.computeIfAbsent(kind, unused -> String.valueOf(message));
        Object[] warning =
                counted.computeIfAbsent(kind, unused -> new Object[] {first, 0, Math.max(row, 0)});
        warning[1] = (int) warning[1] + 1;
    }

    void goOnAfter(Exception error) {
        // Pig's own classes wrap the exception that says what was wrong.
        Throwable root = error;
        for (int depth = 0; depth < MOST_CAUSES && root.getCause() != null; depth++) {
            root = root.getCause();
        }

        String message = root == error ? error.toString() : error + ", caused by " + root;
        exceptions.add(ColumnReader.tuple(Math.max(row, 0), message.trim().replaceAll("\\s+", " ")));
    }

    ColumnWriter takeExceptions() {
        ColumnWriter taken = exceptions;
        exceptions = new ColumnWriter();
        return taken;
    }

    void endPass() {
        firstMessages.clear();
    }

    ColumnWriter take() {
        ColumnWriter column = new ColumnWriter();
        counted.values().forEach(warning -> column.add(ColumnReader.tuple(warning)));
        counted.clear();
        row = -1;
        return column;
    }
}

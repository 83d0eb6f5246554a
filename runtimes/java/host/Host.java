package tamworth;

import org.apache.pig.data.DataBag;
import org.apache.pig.data.DataByteArray;
import org.apache.pig.data.Tuple;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Answers pig's requests, which `workers.rs` describes. */
public final class Host {
    private static final int MOST_FRAMES = 12;

    /** The user's object for one place in the script. It lasts for a pass. */
    interface Site {
        void run(char ask, ColumnReader.Field[] fields, int length, ColumnWriter results)
                throws Exception;

        void finish() throws Exception;
    }

    private final Map<Integer, Site> sites = new LinkedHashMap<>();
    private final Bytes reply = new Bytes();

    public static void main(String[] arguments) throws Exception {
        DataInputStream requests = new DataInputStream(new FileInputStream(FileDescriptor.in));
        OutputStream replies = new FileOutputStream(FileDescriptor.in);
        System.setIn(new ByteArrayInputStream(new byte[0]));
        Host host = new Host();
        try {
            for (byte[] size = new byte[4], request = size; ; ) {
                requests.readFully(size);
                int length = new ColumnReader(size).in.getInt();
                request = length > request.length || request == size ? new byte[length] : request;
                requests.readFully(request, 0, length);
                Bytes reply = host.reply(new ColumnReader(request));
                replies.write(reply.array, 0, reply.size);
            }
        } catch (EOFException end) {
            // The user's code may have left threads running.
            System.exit(0);
        }
    }

    private Bytes reply(ColumnReader reader) {
        reply.size = 0;
        char ask = (char) reader.in.get();
        int site = reader.in.getInt();
        ColumnWriter results = new ColumnWriter();
        reply.addInt(0);
        reply.addByte('.');
        try {
            answer(ask, site, reader, results);
        } catch (Throwable error) {
            reply.array[4] = '!';
            results = new ColumnWriter();
            results.add(failure(error));
        }
        Counters.ALL.takeGains().writeCounted(reply);
        results.writeCounted(reply);
        Warnings.OF_REQUEST.take().writeCounted(reply);
        Warnings.OF_REQUEST.takeExceptions().writeCounted(reply);
        reply.setInt(0, reply.size - 4);
        return reply;
    }

    private void answer(char ask, int site, ColumnReader reader, ColumnWriter results)
            throws Exception {
        int length = reader.in.getInt();
        reader.in.get();
        ColumnReader.Field[] fields = reader.fields(length);
        Tuple request = ColumnReader.row(fields, 0);
        switch (ask) {
            case 'S':
                for (Tuple property : (DataBag) request.get(0)) {
                    Contexts.PROPERTIES.put(property.get(0), property.get(1));
                }
                break;
            case 'R':
                results.add(Function.register(request));
                break;
            case 'O':
                results.add(Function.overloads(request));
                break;
            case 'B':
                results.add(Function.bind(request));
                break;
            case 'D':
                sites.put(site, new Function(request));
                break;
            case 'l':
                results.add(new Loading(request, false).plan());
                break;
            case 'p':
                results.add(new Loading(request, false).splits());
                break;
            case 'r':
                sites.put(site, new Loading(request, true).open((DataByteArray) request.get(6)));
                break;
            case 's':
                results.add(new Storing(request, false).plan());
                break;
            case 'j':
                results.add(new Storing(request, false).take((int) request.get(6)));
                break;
            case 'w':
                sites.put(site, new Storing(request, true).open((Tuple) request.get(6)));
                break;
            case 'F':
                List<Site> finished = new ArrayList<>(sites.values());
                sites.clear();
                Warnings.OF_REQUEST.endPass();
                for (Site each : finished) {
                    each.finish();
                }
                break;
            default:
                sites.get(site).run(ask, fields, length, results);
        }
    }

    /** The message, the user's part of the stack for each cause, and the row. */
    private static Tuple failure(Throwable thrown) {
        Throwable first = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
        StringBuilder trace = new StringBuilder();
        Throwable error = first;
        for (int depth = 0;
                error != null && depth < MOST_FRAMES;
                depth++, error = error.getCause()) {
            trace.append(error == first ? "" : "caused by " + error.toString().trim() + "\n");
            StackTraceElement[] frames = error.getStackTrace();
            for (int at = 0;
                    at < Math.min(frames.length, MOST_FRAMES) && !isOurs(frames[at]);
                    at++) {
                trace.append("at ").append(frames[at]).append('\n');
            }
        }
        String message = first.toString().trim();
        if (message.contains("UnsupportedOperationException: getSubject")) {
            message +=
                    "; this Java is too new for Hadoop, so point JAVA_HOME at Java 21 or earlier";
        }
        return ColumnReader.tuple(message, trace.toString(), Warnings.OF_REQUEST.row);
    }

    private static boolean isOurs(StackTraceElement frame) {
        return frame.getClassName().startsWith("tamworth.")
                || frame.getClassName().contains(".reflect.");
    }
}

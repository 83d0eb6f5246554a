package tamworth;

import org.apache.pig.data.DataByteArray;
import org.apache.pig.data.DefaultDataBag;
import org.apache.pig.data.Tuple;
import org.apache.pig.data.TupleFactory;
import org.joda.time.DateTime;
import org.joda.time.DateTimeZone;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns columns into Pig's objects. `wire.rs` describes the format. */
final class ColumnReader {
    static final TupleFactory TUPLES = TupleFactory.getInstance();

    final ByteBuffer in;

    ColumnReader(byte[] bytes) {
        in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    static Tuple tuple(Object... fields) {
        return TUPLES.newTupleNoCopy(new ArrayList<>(Arrays.asList(fields)));
    }

    static Tuple row(Object[][] fields, int row) {
        List<Object> values = new ArrayList<>(fields.length);
        for (Object[] field : fields) {
            values.add(field[row]);
        }
        return TUPLES.newTupleNoCopy(values);
    }

    /** The columns of a column of tuples, whose letter has been read. */
    Object[][] fields(int length) {
        Object[][] fields = new Object[in.getInt()][];
        for (int at = 0; at < fields.length; at++) {
            fields[at] = column(length);
        }
        return fields;
    }

    private int[] counts() {
        int[] counts = new int[in.getInt() / 4];
        in.asIntBuffer().get(counts);
        in.position(in.position() + 4 * counts.length);
        return counts;
    }

    private Object[] column(int length) {
        Object[] values = new Object[length];
        int letter = in.get();
        switch (letter) {
            case '0':
                break;
            case '=':
                Arrays.fill(values, column(1)[0]);
                break;
            case 'c':
            case 'b':
                strings(letter == 'c', values);
                break;
            case 'I':
            case 'D':
                Object[] texts = column(length);
                Arrays.setAll(
                        values,
                        at ->
                                letter == 'I'
                                        ? new BigInteger((String) texts[at])
                                        : new BigDecimal((String) texts[at]));
                break;
            case '@':
                Object[] millis = column(length), offsets = column(length), names = column(length);
                Arrays.setAll(
                        values,
                        at ->
                                new DateTime(
                                        (long) millis[at],
                                        zone((String) names[at], (long) offsets[at])));
                break;
            case '(':
                Object[][] fields = fields(length);
                for (int at = 0; at < length; at++) {
                    values[at] = row(fields, at);
                }
                break;
            case '{':
            case '[':
                collections(letter == '{', values);
                break;
            case '*':
                for (int parts = in.getInt(); parts > 0; parts--) {
                    int[] rows = counts();
                    Object[] part = column(rows.length);
                    for (int at = 0; at < rows.length; at++) {
                        values[rows[at]] = part[at];
                    }
                }
                break;
            default:
                in.getInt();
                for (int at = 0; at < length; at++) {
                    values[at] = primitive(letter);
                }
        }
        return values;
    }

    private Object primitive(int letter) {
        switch (letter) {
            case 'i':
                return in.getInt();
            case 'l':
                return in.getLong();
            case 'f':
                return in.getFloat();
            case 'd':
                return in.getDouble();
            default:
                return in.get() != 0;
        }
    }

    private void strings(boolean isText, Object[] values) {
        int[] sizes = counts();
        byte[] bytes = in.array();
        int start = in.position() + 4;
        for (int at = 0; at < sizes.length; at++) {
            values[at] =
                    isText
                            ? new String(bytes, start, sizes[at], StandardCharsets.UTF_8)
                            : new DataByteArray(bytes, start, start + sizes[at]);
            start += sizes[at] + 1;
        }
        in.position(start);
    }

    private void collections(boolean areBags, Object[] values) {
        int[] sizes = counts();
        int total = Arrays.stream(sizes).sum(), next = 0;
        Object[] items = column(total), mapped = areBags ? null : column(total);
        for (int at = 0; at < sizes.length; at++) {
            List<Tuple> tuples = areBags ? new ArrayList<>(sizes[at]) : null;
            Map<Object, Object> map = areBags ? null : new HashMap<>();
            for (int end = next + sizes[at]; next < end; next++) {
                if (areBags) {
                    tuples.add((Tuple) items[next]);
                } else {
                    map.put(items[next], mapped[next]);
                }
            }
            values[at] = areBags ? new DefaultDataBag(tuples) : map;
        }
    }

    private static DateTimeZone zone(String name, long offsetSeconds) {
        boolean isKnown = name != null && DateTimeZone.getAvailableIDs().contains(name);
        return isKnown
                ? DateTimeZone.forID(name)
                : DateTimeZone.forOffsetMillis((int) offsetSeconds * 1000);
    }
}

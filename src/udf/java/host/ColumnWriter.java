package tamworth;

import org.apache.pig.data.DataBag;
import org.apache.pig.data.DataByteArray;
import org.apache.pig.data.Tuple;
import org.joda.time.DateTime;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Gathers Pig's objects as a column. Each is copied as it is added, since a function may use one
 * object again.
 */
final class ColumnWriter {
    /** Bytes that grow. */
    static final class Bytes {
        ByteBuffer buffer = ByteBuffer.allocate(64).order(ByteOrder.LITTLE_ENDIAN);

        ByteBuffer room(int size) {
            if (buffer.remaining() < size) {
                int capacity = (int) Math.min(2L * buffer.capacity() + size, Integer.MAX_VALUE - 8);
                buffer =
                        ByteBuffer.allocate(capacity)
                                .order(ByteOrder.LITTLE_ENDIAN)
                                .put(buffer.array(), 0, buffer.position());
            }
            return buffer;
        }

        void addBlob(Bytes blob) {
            int size = blob.buffer.position();
            room(4 + size).putInt(size).put(blob.buffer.array(), 0, size);
        }
    }

    /** The values of one kind: a letter, and above its eight bits a tuple's width. */
    private static final class Part {
        final int kind;
        final Bytes rows = new Bytes(), sizes = new Bytes(), data = new Bytes();
        final ColumnWriter[] inner;

        Part(int kind) {
            this.kind = kind;
            char letter = (char) (kind & 0xFF);
            inner =
                    new ColumnWriter
                            [letter == '@'
                                    ? 3
                                    : letter == '['
                                            ? 2
                                            : "{ID".indexOf(letter) >= 0 ? 1 : kind >> 8];
            for (int at = 0; at < inner.length; at++) {
                inner[at] = new ColumnWriter();
            }
        }

        void addBytes(byte[] bytes) {
            sizes.room(4).putInt(bytes.length);
            data.room(bytes.length + 1).put(bytes).put((byte) 0);
        }

        void addAll(List<Object> fields) {
            for (int at = 0; at < inner.length; at++) {
                inner[at].add(fields.get(at));
            }
        }

        void write(Bytes out) {
            char letter = (char) (kind & 0xFF);
            out.room(5).put((byte) letter);
            if (letter == '(') {
                out.buffer.putInt(inner.length);
            }
            if ("cb{[".indexOf(letter) >= 0) {
                out.addBlob(sizes);
            }
            if ("cb?ilfd".indexOf(letter) >= 0) {
                out.addBlob(data);
            }
            for (ColumnWriter column : inner) {
                column.write(out);
            }
        }
    }

    int length;
    private final Map<Integer, Part> parts = new LinkedHashMap<>();
    private Part last;

    private Part next(int kind) {
        if (last == null || last.kind != kind) {
            last = parts.computeIfAbsent(kind, Part::new);
        }
        last.rows.room(4).putInt(length++);
        return last;
    }

    void add(Object value) {
        if (value == null) {
            length++;
        } else if (value instanceof String) {
            next('c').addBytes(((String) value).getBytes(StandardCharsets.UTF_8));
        } else if (value instanceof Integer) {
            next('i').data.room(4).putInt((Integer) value);
        } else if (value instanceof Long) {
            next('l').data.room(8).putLong((Long) value);
        } else if (value instanceof Double) {
            next('d').data.room(8).putDouble((Double) value);
        } else if (value instanceof Boolean) {
            next('?').data.room(1).put((byte) ((Boolean) value ? 1 : 0));
        } else {
            addRare(value);
        }
    }

    private void addRare(Object value) {
        if (value instanceof Float) {
            next('f').data.room(4).putFloat((Float) value);
        } else if (value instanceof Tuple) {
            List<Object> fields = ((Tuple) value).getAll();
            next('(' | fields.size() << 8).addAll(fields);
        } else if (value instanceof DataBag) {
            Part part = next('{');
            int before = part.inner[0].length;
            ((DataBag) value).forEach(part.inner[0]::add);
            part.sizes.room(4).putInt(part.inner[0].length - before);
        } else if (value instanceof Map) {
            Part part = next('[');
            part.sizes.room(4).putInt(((Map<?, ?>) value).size());
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                part.inner[0].add(String.valueOf(entry.getKey()));
                part.inner[1].add(entry.getValue());
            }
        } else if (value instanceof DataByteArray) {
            byte[] bytes = ((DataByteArray) value).get();
            next('b').addBytes(bytes == null ? new byte[0] : bytes);
        } else if (value instanceof BigInteger || value instanceof BigDecimal) {
            next(value instanceof BigInteger ? 'I' : 'D').inner[0].add(value.toString());
        } else if (value instanceof DateTime) {
            DateTime moment = (DateTime) value;
            int offsetSeconds = moment.getZone().getOffset(moment) / 1000;
            next('@')
                    .addAll(
                            ColumnReader.tuple(
                                            moment.getMillis(),
                                            offsetSeconds,
                                            moment.getZone().getID())
                                    .getAll());
        } else if (value instanceof Byte || value instanceof Short) {
            add(((Number) value).intValue());
        } else {
            throw new IllegalArgumentException(
                    "Pig has no type for the " + value.getClass().getName() + " that it gave");
        }
    }

    void writeCounted(Bytes out) {
        out.room(4).putInt(length);
        write(out);
    }

    private void write(Bytes out) {
        if (parts.size() == 1 && last.rows.buffer.position() == 4L * length) {
            last.write(out);
            return;
        }
        out.room(5).put((byte) '*').putInt(parts.size());
        for (Part part : parts.values()) {
            out.addBlob(part.rows);
            part.write(out);
        }
    }
}

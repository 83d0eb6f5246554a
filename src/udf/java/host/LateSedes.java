package tamworth;

import static org.apache.pig.data.InterSedesFactory.getInterSedesInstance;

import org.apache.pig.data.BinSedesTuple;
import org.apache.pig.data.DefaultDataBag;
import org.apache.pig.data.InterSedes;
import org.apache.pig.data.InterSedesFactory;
import org.apache.pig.data.Tuple;
import org.apache.pig.data.TupleRawComparator;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.lang.reflect.Field;

/**
 * Makes Pig's serializer only when a tuple or bag is written or read. Making it starts a memory
 * manager, which takes a sixth of a JVM's start; a bag that grows starts that by itself.
 */
final class LateSedes implements InterSedes {
    /** The two classes keep the one that the factory has when they are first used. */
    static void install() throws ReflectiveOperationException {
        Field instance = InterSedesFactory.class.getDeclaredField("instance");
        instance.setAccessible(true);
        instance.set(null, new LateSedes());
        Class.forName(BinSedesTuple.class.getName());
        Class.forName(DefaultDataBag.class.getName());
        instance.set(null, null);
    }

    @Override
    public Object readDatum(DataInput in) throws IOException {
        return getInterSedesInstance().readDatum(in);
    }

    @Override
    public Object readDatum(DataInput in, byte type) throws IOException {
        return getInterSedesInstance().readDatum(in, type);
    }

    @Override
    public void addColsToTuple(DataInput in, Tuple tuple) throws IOException {
        getInterSedesInstance().addColsToTuple(in, tuple);
    }

    @Override
    public void writeDatum(DataOutput out, Object value) throws IOException {
        getInterSedesInstance().writeDatum(out, value);
    }

    @Override
    public void writeDatum(DataOutput out, Object value, byte type) throws IOException {
        getInterSedesInstance().writeDatum(out, value, type);
    }

    @Override
    public Class<? extends TupleRawComparator> getTupleRawComparatorClass() {
        return getInterSedesInstance().getTupleRawComparatorClass();
    }
}

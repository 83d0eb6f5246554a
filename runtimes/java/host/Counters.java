package tamworth;

import static tamworth.ColumnReader.tuple;

import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.counters.GenericCounter;
import org.apache.pig.backend.hadoop.executionengine.TaskContext;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The counters that `PigStatusReporter` gives out. Each reply tells pig what they have gained. */
final class Counters extends TaskContext<Object> {
    static final Counters ALL = new Counters();

    private static final class Reported extends GenericCounter {
        /** The value that pig knows of, or null before it knows of the counter. */
        Long told;

        Reported(String name) {
            super(name, name);
        }
    }

    /** By group and name. The user's code may count from threads of its own. */
    private final Map<List<String>, Reported> counters = new ConcurrentHashMap<>();

    @Override
    public Object get() {
        return null;
    }

    @Override
    public Counter getCounter(Enum<?> name) {
        return getCounter(name.getDeclaringClass().getName(), name.name());
    }

    @Override
    public Counter getCounter(String group, String name) {
        return counters.computeIfAbsent(Arrays.asList(group, name), unused -> new Reported(name));
    }

    @Override
    public boolean incrCounter(Enum<?> name, long amount) {
        return incrCounter(name.getDeclaringClass().getName(), name.name(), amount);
    }

    @Override
    public boolean incrCounter(String group, String name, long amount) {
        getCounter(group, name).increment(amount);
        return true;
    }

    /** The group, the name and the gain of each counter that is new or has changed. */
    ColumnWriter takeGains() {
        ColumnWriter gains = new ColumnWriter();
        counters.forEach(
                (key, counter) -> {
                    long value = counter.getValue();
                    if (counter.told == null || counter.told != value) {
                        long known = counter.told == null ? 0 : counter.told;
                        gains.add(tuple(key.get(0), key.get(1), value - known));
                        counter.told = value;
                    }
                });
        return gains;
    }
}

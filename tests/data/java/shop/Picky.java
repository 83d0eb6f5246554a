package shop;

import org.apache.pig.CounterBasedErrorHandler;
import org.apache.pig.ErrorHandler;
import org.apache.pig.ErrorHandling;
import org.apache.pig.EvalFunc;
import org.apache.pig.builtin.PigStorage;
import org.apache.pig.data.Tuple;
import org.apache.pig.tools.pigstats.PigStatusReporter;

import java.io.IOException;

/** Classes that fail on every tenth number. */
public final class Picky {
    private static void check(Tuple row) throws IOException {
        if (row != null && row.get(0).toString().endsWith("0")) {
            throw new IOException("no " + row.get(0));
        }
    }

    public static class Echo extends EvalFunc<Integer> {
        @Override
        public Integer exec(Tuple input) throws IOException {
            PigStatusReporter.getInstance().getCounter("picky", "calls").increment(1);
            check(input);
            return (Integer) input.get(0);
        }
    }

    public static class Storage extends PigStorage implements ErrorHandling {
        @Override
        public ErrorHandler getErrorHandler() {
            return new CounterBasedErrorHandler();
        }

        @Override
        public Tuple getNext() throws IOException {
            Tuple row = super.getNext();
            check(row);
            return row;
        }

        @Override
        public void putNext(Tuple row) throws IOException {
            check(row);
            super.putNext(row);
        }
    }
}

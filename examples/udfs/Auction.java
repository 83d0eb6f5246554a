package auction;

import java.io.IOException;
import org.apache.pig.AlgebraicEvalFunc;
import org.apache.pig.EvalFunc;
import org.apache.pig.FilterFunc;
import org.apache.pig.builtin.PigStorage;
import org.apache.pig.data.DataBag;
import org.apache.pig.data.Tuple;
import org.apache.pig.data.TupleFactory;

public class Auction {
    public static class Price extends EvalFunc<String> {
        private final String currency;

        public Price(String currency) {
            this.currency = currency;
        }

        public String exec(Tuple input) throws IOException {
            return input.get(0) + " " + currency;
        }
    }

    public static class IsOdd extends FilterFunc {
        public Boolean exec(Tuple input) throws IOException {
            return (Integer) input.get(0) % 2 == 1;
        }
    }

    /** The bits that any bid has. It is both Algebraic and an Accumulator. */
    public static class Bits extends AlgebraicEvalFunc<Integer> {
        public String getInitial() {
            return Partial.class.getName();
        }

        public String getIntermed() {
            return Partial.class.getName();
        }

        public String getFinal() {
            return Final.class.getName();
        }

        public static class Partial extends EvalFunc<Tuple> {
            public Tuple exec(Tuple input) throws IOException {
                return TupleFactory.getInstance().newTuple((Object) new Final().exec(input));
            }
        }

        public static class Final extends EvalFunc<Integer> {
            public Integer exec(Tuple input) throws IOException {
                int bits = 0;
                for (Tuple row : (DataBag) input.get(0)) {
                    bits |= (Integer) row.get(0);
                }
                return bits;
            }
        }
    }

    public static class Bars extends PigStorage {
        public Bars() {
            super("|");
        }
    }
}

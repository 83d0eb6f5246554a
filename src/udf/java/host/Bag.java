package tamworth;

import org.apache.pig.data.DefaultDataBag;
import org.apache.pig.data.Tuple;

import java.util.List;

/** Nothing watches progress, and looking for what does would start the memory manager. */
final class Bag extends DefaultDataBag {
    Bag(List<Tuple> tuples) {
        super(tuples);
    }

    @Override
    protected void reportProgress() {}
}

package tamworth;

import static tamworth.ColumnReader.tuple;

import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.pig.LoadCaster;
import org.apache.pig.LoadFunc;
import org.apache.pig.LoadMetadata;
import org.apache.pig.ResourceSchema;
import org.apache.pig.ResourceSchema.ResourceFieldSchema;
import org.apache.pig.backend.hadoop.executionengine.mapReduceLayer.PigSplit;
import org.apache.pig.builtin.Utf8StorageConverter;
import org.apache.pig.data.DataByteArray;
import org.apache.pig.data.DataType;
import org.apache.pig.data.DefaultDataBag;
import org.apache.pig.data.Tuple;
import org.apache.pig.impl.logicalLayer.schema.Schema;
import org.apache.pig.impl.util.CastUtils;
import org.apache.pig.impl.util.UDFContext;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A LoadFunc: its schema, its splits, or the rows of one split. */
final class Loading extends Storage {
    private static final int BATCH_ROWS = 4096;

    /** A loader that fails this many times in a row is taken to be stuck at one place. */
    private static final int MOST_FAILURES_IN_A_ROW = 100_000;

    private final LoadFunc loader;
    private RecordReader<?, ?> reader;
    private ErrorHandler errorHandler;

    /** The loader's own way to read bytes, if it has one. pig knows the usual way. */
    private LoadCaster caster;

    private ResourceFieldSchema[] declared;

    Loading(Tuple request, boolean isTask) throws Exception {
        super(request, isTask);
        loader = Function.instantiate(Schemas.spec(request), LoadFunc.class);
        loader.setUDFContextSignature(signature);
    }

    Tuple plan() throws Exception {
        String absolute = loader.relativeToAbsolutePath(location, workingFolder());
        ResourceSchema own =
                loader instanceof LoadMetadata
                        ? ((LoadMetadata) loader).getSchema(absolute, job)
                        : null;
        return reply(absolute, own == null ? null : Schemas.write(Schema.getPigSchema(own)));
    }

    Tuple splits() throws Exception {
        loader.setLocation(location, job);
        InputFormat<?, ?> format = loader.getInputFormat();
        List<Tuple> splits = new ArrayList<>();
        long size = 0;
        for (InputSplit split : format.getSplits(job)) {
            PigSplit wrapped =
                    new PigSplit(new InputSplit[] {split}, 0, new ArrayList<>(), splits.size());
            wrapped.setConf(job.getConfiguration());
            DataOutputBuffer bytes = new DataOutputBuffer();
            wrapped.write(bytes);
            splits.add(tuple(new DataByteArray(bytes.getData(), 0, bytes.getLength())));
            size += split.getLength();
        }
        return reply(new DefaultDataBag(splits), size);
    }

    Loading open(DataByteArray bytes) throws Exception {
        loader.setLocation(location, job);
        TaskAttemptContext task = task(0, false);
        PigSplit split = new PigSplit();
        split.setConf(task.getConfiguration());
        DataInputBuffer in = new DataInputBuffer();
        in.reset(bytes.get(), bytes.size());
        split.readFields(in);
        InputFormat<?, ?> format = loader.getInputFormat();
        reader = format.createRecordReader(split.getWrappedSplit(), task);
        reader.initialize(split.getWrappedSplit(), task);
        loader.prepareToRead(reader, split);
        errorHandler = ErrorHandler.of(loader, signature);
        caster = schema == null ? null : loader.getLoadCaster();
        declared =
                caster == null || caster.getClass() == Utf8StorageConverter.class
                        ? new ResourceFieldSchema[0]
                        : resourceSchema().getFields();
        return this;
    }

    @Override
    public void run(char ask, ColumnReader.Field[] fields, int length, ColumnWriter results)
            throws Exception {
        UDFContext.setUdfContext(context);
        while (reader != null && results.length < BATCH_ROWS) {
            Tuple row = errorHandler == null ? loader.getNext() : nextThatLoads();
            if (row == null) {
                finish();
            } else {
                results.add(cast(row));
            }
        }
    }

    private Tuple nextThatLoads() throws Exception {
        for (int failures = 1; ; failures++) {
            Tuple row;
            try {
                row = loader.getNext();
            } catch (Exception error) {
                if (failures == MOST_FAILURES_IN_A_ROW) {
                    throw new IOException("it failed " + failures + " times in a row", error);
                }
                errorHandler.onError(error, null);
                continue;
            }
            if (row != null) {
                errorHandler.onSuccess();
            }
            return row;
        }
    }

    private Tuple cast(Tuple row) throws IOException {
        for (int at = 0; at < Math.min(declared.length, row.size()); at++) {
            if (row.get(at) instanceof DataByteArray
                    && declared[at].getType() != DataType.BYTEARRAY) {
                row.set(
                        at,
                        CastUtils.convertToType(
                                caster,
                                ((DataByteArray) row.get(at)).get(),
                                declared[at],
                                declared[at].getType()));
            }
        }
        return row;
    }

    @Override
    public void finish() throws IOException {
        if (reader != null) {
            reader.close();
            reader = null;
        }
    }
}

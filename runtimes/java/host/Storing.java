package tamworth;

import static tamworth.ColumnReader.tuple;

import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.OutputFormat;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.pig.OverwritableStoreFunc;
import org.apache.pig.StoreFuncInterface;
import org.apache.pig.StoreMetadata;
import org.apache.pig.backend.hadoop.executionengine.physicalLayer.relationalOperators.POStore;
import org.apache.pig.data.Tuple;
import org.apache.pig.impl.plan.OperatorKey;
import org.apache.pig.impl.util.UDFContext;

/** A StoreFunc: a step of its job, or one part of its rows. */
final class Storing extends Storage {
    /** In the order of `StoreStep` in `storage.rs`. */
    private enum Step {
        CHECK,
        START,
        COMMIT,
        ABORT,
        ABORT_WITHOUT_CLEANUP
    }

    private final StoreFuncInterface storer;
    private TaskAttemptContext task;
    private OutputCommitter committer;
    private RecordWriter<?, ?> writer;
    private ErrorHandler errorHandler;

    Storing(Tuple request, boolean isTask) throws Exception {
        super(request, isTask);
        storer = Function.instantiate(Schemas.spec(request), StoreFuncInterface.class);
        storer.setStoreFuncUDFContextSignature(signature);
    }

    /** Also tells whether the class makes a folder at its location, and whether it replaces one. */
    Tuple plan() throws Exception {
        String absolute = storer.relToAbsPathForStoreLocation(location, workingFolder());
        if (schema != null) {
            storer.checkSchema(resourceSchema());
        }

        storer.setStoreLocation(absolute, job);
        Path folder = FileOutputFormat.getOutputPath(job);
        boolean makesFolder = folder != null && folder.equals(qualified(absolute));
        return reply(absolute, tuple(makesFolder, overwrites()));
    }

    /** Gives null for a location that is no path. */
    private Path qualified(String place) {
        try {
            Path path = new Path(place);
            return path.getFileSystem(job.getConfiguration()).makeQualified(path);
        } catch (java.io.IOException | IllegalArgumentException noPath) {
            return null;
        }
    }

    private boolean overwrites() {
        return storer instanceof OverwritableStoreFunc
                && ((OverwritableStoreFunc) storer).shouldOverwrite();
    }

    Tuple take(int number) throws Exception {
        Step step = Step.values()[number];
        storer.setStoreLocation(location, job);
        OutputFormat<?, ?> format = storer.getOutputFormat();
        boolean overwrites = overwrites();
        if (step == Step.START && overwrites) {
            ((OverwritableStoreFunc) storer)
                    .cleanupOutput(new POStore(new OperatorKey("", 0)), job);
        }
        if (step == Step.START || step == Step.CHECK && !overwrites) {
            format.checkOutputSpecs(job);
        }
        if (step == Step.START) {
            format.getOutputCommitter(task(0, false)).setupJob(job);
        } else if (step == Step.COMMIT) {
            format.getOutputCommitter(task(0, false)).commitJob(job);
            if (storer instanceof StoreMetadata && schema != null) {
                ((StoreMetadata) storer).storeSchema(resourceSchema(), location, job);
            }
            cleanUpOnSuccess();
        } else if (step != Step.CHECK) {
            format.getOutputCommitter(task(0, false)).abortJob(job, JobStatus.State.FAILED);
        }
        if (step == Step.ABORT) {
            storer.cleanupOnFailure(location, job);
        }
        return reply(null, null);
    }

    private void cleanUpOnSuccess() throws Exception {
        try {
            storer.cleanupOnSuccess(location, job);
        } catch (AbstractMethodError compiledBeforeItExisted) {
            // Apache Pig passes over this too.
        }
    }

    Storing open(Tuple part) throws Exception {
        storer.setStoreLocation(location, job);
        task = task((int) part.get(0), (boolean) part.get(1));
        OutputFormat<?, ?> format = storer.getOutputFormat();
        committer = format.getOutputCommitter(task);
        committer.setupTask(task);
        writer = format.getRecordWriter(task);
        storer.prepareToWrite(writer);
        errorHandler = ErrorHandler.of(storer, signature);
        return this;
    }

    @Override
    public void run(char ask, ColumnReader.Field[] fields, int length, ColumnWriter results)
            throws Exception {
        UDFContext.setUdfContext(context);
        if (ask == 'C') {
            for (int row = 0; row < length; row++) {
                put((Tuple) fields[0].get(row));
            }
            return;
        }
        if (writer != null) {
            writer.close(task);
        }
        if (committer.needsTaskCommit(task)) {
            committer.commitTask(task);
        }
    }

    private void put(Tuple row) throws Exception {
        if (errorHandler == null) {
            storer.putNext(row);
            return;
        }

        try {
            storer.putNext(row);
        } catch (Exception error) {
            errorHandler.onError(error, row);
            return;
        }
        errorHandler.onSuccess();
    }

    @Override
    public void finish() {}
}

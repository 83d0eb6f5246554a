package tamworth;

import org.apache.hadoop.conf.Configuration;
import org.apache.pig.data.DataByteArray;
import org.apache.pig.impl.util.UDFContext;
import org.apache.pig.tools.pigstats.PigStatusReporter;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.Properties;

/**
 * What Pig's classes find around them: the session's properties, a UDFContext for each use, and
 * counters.
 */
final class Contexts {
    static final Properties PROPERTIES = new Properties();

    /**
     * Reading Hadoop's defaults takes longer than starting the JVM, so it waits until a function
     * asks.
     */
    private static final class TaskConfiguration extends Configuration {
        private boolean isFilled;

        @Override
        protected synchronized Properties getProps() {
            Properties all = super.getProps();
            if (!isFilled) {
                isFilled = true;
                set("mapreduce.task.attempt.id", "attempt_local_0001_m_000000_0");
                set("mapreduce.job.application.attempt.id", "0");
                set("mapreduce.task.partition", "0");
                PROPERTIES.forEach((key, value) -> set((String) key, (String) value));
                set("exectype", "LOCAL");
            }
            return all;
        }
    }

    private static Configuration taskConfiguration;

    private Contexts() {}

    /** Makes an empty context the current one, as it is while a script is planned. */
    static UDFContext planning() throws ReflectiveOperationException {
        Constructor<UDFContext> constructor = UDFContext.class.getDeclaredConstructor();
        constructor.setAccessible(true);
        UDFContext context = constructor.newInstance();
        context.setClientSystemProps(PROPERTIES);
        UDFContext.setUdfContext(context);
        return context;
    }

    /** Makes the current context one that holds what `save` gave. */
    static UDFContext restore(Object saved) throws IOException, ReflectiveOperationException {
        UDFContext context = planning();
        byte[] bytes = ((DataByteArray) saved).get();
        if (bytes.length > 0) {
            stored().set(
                            context,
                            new ObjectInputStream(new ByteArrayInputStream(bytes)).readObject());
        }
        return context;
    }

    /** As `restore`, as it is while rows are worked on. */
    static UDFContext running(Object saved) throws IOException, ReflectiveOperationException {
        if (taskConfiguration == null) {
            taskConfiguration = new TaskConfiguration();
            PigStatusReporter.getInstance().setContext(Counters.ALL);
        }
        UDFContext context = restore(saved);
        context.addJobConf(taskConfiguration);
        return context;
    }

    static DataByteArray save() throws IOException, ReflectiveOperationException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        if (!UDFContext.getUDFContext().isUDFConfEmpty()) {
            try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
                out.writeObject(stored().get(UDFContext.getUDFContext()));
            }
        }
        return new DataByteArray(bytes.toByteArray());
    }

    private static Field stored() throws NoSuchFieldException {
        Field field = UDFContext.class.getDeclaredField("udfConfs");
        field.setAccessible(true);
        return field;
    }
}

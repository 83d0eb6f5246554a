package tamworth;

import static tamworth.ColumnReader.tuple;

import org.apache.pig.Accumulator;
import org.apache.pig.Algebraic;
import org.apache.pig.EvalFunc;
import org.apache.pig.ExecType;
import org.apache.pig.FuncSpec;
import org.apache.pig.TerminatingAccumulator;
import org.apache.pig.backend.hadoop.executionengine.physicalLayer.PigProgressable;
import org.apache.pig.data.DataBag;
import org.apache.pig.data.DataType;
import org.apache.pig.data.DefaultDataBag;
import org.apache.pig.data.Tuple;
import org.apache.pig.impl.PigContext;
import org.apache.pig.impl.logicalLayer.schema.Schema;
import org.apache.pig.impl.util.UDFContext;
import org.apache.pig.scripting.ScriptEngine;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One use of an EvalFunc. A request for it holds its class, options, signature, input schema and
 * saved context.
 */
final class Function implements Host.Site {
    private static final PigProgressable NO_PROGRESS =
            new PigProgressable() {
                @Override
                public void progress() {}

                @Override
                public void progress(String message) {}
            };

    private final Tuple definition;
    private final UDFContext context;
    private final EvalFunc<?> function;

    /** An Algebraic function's Initial, Intermed and Final, by their asks. */
    private final Map<Character, EvalFunc<?>> stages = new HashMap<>();

    Function(Tuple definition) throws Exception {
        this.definition = definition;
        context = Contexts.running(definition.get(4));
        function = prepared(Schemas.spec(definition), definition);
    }

    /**
     * As in Apache Pig, a constructor takes as many strings as there are options, or an array of
     * them.
     */
    static <T> T instantiate(FuncSpec spec, Class<T> role) throws Exception {
        Class<?> found = Class.forName(spec.getClassName());
        if (!role.isAssignableFrom(found)) {
            throw new IllegalArgumentException(found.getName() + " is no " + role.getSimpleName());
        }
        String[] options = spec.getCtorArgs() == null ? new String[0] : spec.getCtorArgs();
        Class<?>[] strings = new Class<?>[options.length];
        Arrays.fill(strings, String.class);
        for (Class<?>[] parameters : Arrays.asList(strings, new Class<?>[] {String[].class})) {
            for (Constructor<?> constructor : found.getConstructors()) {
                if (Arrays.equals(constructor.getParameterTypes(), parameters)) {
                    return role.cast(
                            constructor.newInstance(
                                    parameters == strings ? options : new Object[] {options}));
                }
            }
        }
        throw new IllegalArgumentException(
                found.getName()
                        + " has no public constructor that takes "
                        + options.length
                        + " strings");
    }

    private static EvalFunc<?> prepared(FuncSpec spec, Tuple request) throws Exception {
        EvalFunc<?> function = instantiate(spec, EvalFunc.class);
        function.setUDFContextSignature((String) request.get(2));
        function.setInputSchema(Schemas.read(request.get(3)));
        function.setReporter(NO_PROGRESS);
        function.setPigLogger(Warnings.OF_REQUEST);
        return function;
    }

    /** Has one of Pig's script engines read a file, and lists the functions in it. */
    static Tuple register(Tuple request) throws Exception {
        Contexts.planning();
        List<Tuple> functions = new ArrayList<>();
        PigContext listener =
                new PigContext(ExecType.LOCAL, Contexts.PROPERTIES) {
                    @Override
                    public void registerFunction(String name, FuncSpec spec) {
                        functions.add(tuple(name, spec.getClassName(), Schemas.options(spec)));
                    }
                };
        ScriptEngine.getInstance((String) request.get(1))
                .registerFunctions((String) request.get(0), null, listener);
        return tuple(new DefaultDataBag(functions));
    }

    static Tuple overloads(Tuple request) throws Exception {
        Contexts.planning();
        EvalFunc<?> function = instantiate(Schemas.spec(request), EvalFunc.class);
        List<FuncSpec> mapping = function.getArgToFuncMapping();
        List<Tuple> choices = new ArrayList<>();
        for (FuncSpec spec : mapping == null ? new ArrayList<FuncSpec>() : mapping) {
            boolean isVariadic = function.getSchemaType() == EvalFunc.SchemaType.VARARG;
            choices.add(
                    tuple(
                            spec.getClassName(),
                            Schemas.options(spec),
                            Schemas.write(spec.getInputArgsSchema()),
                            isVariadic));
        }
        return tuple(new DefaultDataBag(choices));
    }

    static Tuple bind(Tuple request) throws Exception {
        Contexts.planning();
        EvalFunc<?> function = prepared(Schemas.spec(request), request);
        Schema result = function.outputSchema(function.getInputSchema());
        if (result == null || result.size() == 0) {
            result =
                    new Schema(
                            new Schema.FieldSchema(
                                    null, DataType.findType(function.getReturnType())));
        }
        DataBag files = Schemas.texts(function.getCacheFiles());
        // Pig's own functions name the jars that they are in, which are on the class path already.
        for (Tuple file :
                function.getClass().getName().startsWith("org.apache.pig.")
                        ? Schemas.texts(null)
                        : Schemas.texts(function.getShipFiles())) {
            files.add(file);
        }
        return tuple(
                Schemas.write(result),
                Contexts.save(),
                function instanceof Algebraic,
                function instanceof Accumulator,
                files);
    }

    private EvalFunc<?> stage(char ask) throws Exception {
        if (!stages.containsKey(ask)) {
            Algebraic algebraic = (Algebraic) function;
            FuncSpec spec =
                    new FuncSpec(
                            ask == 'i'
                                    ? algebraic.getInitial()
                                    : ask == 'm' ? algebraic.getIntermed() : algebraic.getFinal());
            String[] options = Schemas.spec(definition).getCtorArgs();
            if (options != null) {
                spec.setCtorArgs(options);
            }
            stages.put(ask, prepared(spec, definition));
        }
        return stages.get(ask);
    }

    @Override
    public void run(char ask, ColumnReader.Field[] fields, int length, ColumnWriter results)
            throws Exception {
        UDFContext.setUdfContext(context);
        for (int row = 0; row < length; row++) {
            Warnings.OF_REQUEST.row = row;
            Tuple input = ColumnReader.row(fields, row);
            results.add(ask == 'C' ? function.exec(input) : runStage(ask, input));
        }
    }

    private Object runStage(char ask, Tuple input) throws Exception {
        switch (ask) {
            case 'T':
                try {
                    return function.exec(input);
                } catch (Exception error) {
                    Warnings.OF_REQUEST.goOnAfter(error);
                    return null;
                }
            case 'a':
                if (!(function instanceof TerminatingAccumulator
                        && ((TerminatingAccumulator<?>) function).isFinished())) {
                    ((Accumulator<?>) function).accumulate(input);
                }
                return null;
            case 'v':
                Object value = ((Accumulator<?>) function).getValue();
                // `cleanup` may empty the very bag that was given.
                value = value instanceof DataBag ? copy((DataBag) value) : value;
                ((Accumulator<?>) function).cleanup();
                return value;
            case 'i':
                // Initial is promised a bag of one tuple.
                EvalFunc<?> initial = stage('i');
                List<Tuple> partials = new ArrayList<>();
                for (Tuple row : (DataBag) input.get(0)) {
                    List<Tuple> one = new ArrayList<>(1);
                    one.add(row);
                    Tuple partial = (Tuple) initial.exec(tuple(new DefaultDataBag(one)));
                    partials.add(
                            partial == null
                                    ? ColumnReader.TUPLES.newTuple()
                                    : ColumnReader.TUPLES.newTuple(partial.getAll()));
                }
                return stage('m').exec(tuple(new DefaultDataBag(partials)));
            default:
                return stage(ask).exec(input);
        }
    }

    private static DataBag copy(DataBag bag) {
        List<Tuple> tuples = new ArrayList<>();
        bag.forEach(tuples::add);
        return new DefaultDataBag(tuples);
    }

    @Override
    public void finish() throws IOException {
        UDFContext.setUdfContext(context);
        if (function.needEndOfAllInputProcessing()) {
            function.setEndOfAllInput(true);
            Object rest =
                    function.exec(ColumnReader.TUPLES.newTuple(function.getInputSchema().size()));
            if (rest instanceof DataBag && ((DataBag) rest).size() > 0) {
                throw new IOException(
                        function.getClass().getName()
                                + " gave rows after its input had ended, and pig has no place for them");
            }
        }
        function.finish();
        stages.values().forEach(EvalFunc::finish);
    }
}

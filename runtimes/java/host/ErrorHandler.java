package tamworth;

import org.apache.pig.data.Tuple;

import java.lang.reflect.Method;
import java.util.Arrays;

/**
 * The handler of a loader or a storer that implements `ErrorHandling`, which decides whether a row
 * that fails ends the job. It is called by reflection, since versions of Apache Pig's API lack it or
 * give `onError` the tuple too.
 */
final class ErrorHandler {
    private static final String ENABLED_KEY = "pig.error-handling.enabled";

    private final Object handler;
    private final String signature;
    private Method onSuccess;
    private Method onError;

    private ErrorHandler(Object handler, String signature) throws ClassNotFoundException {
        this.handler = handler;
        this.signature = signature;
        for (Method method : Class.forName("org.apache.pig.ErrorHandler").getMethods()) {
            if (method.getName().equals("onSuccess")) {
                onSuccess = method;
            } else if (method.getName().equals("onError")) {
                onError = method;
            }
        }
    }

    /** Gives null unless handling is on and the class has a handler. */
    static ErrorHandler of(Object storage, String signature) throws ReflectiveOperationException {
        if (!Boolean.parseBoolean(Contexts.PROPERTIES.getProperty(ENABLED_KEY))) {
            return null;
        }

        Class<?> handling;
        try {
            handling = Class.forName("org.apache.pig.ErrorHandling");
        } catch (ClassNotFoundException olderApi) {
            return null;
        }
        if (!handling.isInstance(storage)) {
            return null;
        }
        return new ErrorHandler(handling.getMethod("getErrorHandler").invoke(storage), signature);
    }

    void onSuccess() throws ReflectiveOperationException {
        onSuccess.invoke(handler, signature);
    }

    /** Throws if the handler does. Otherwise the row is skipped, and pig is told. */
    void onError(Exception error, Tuple row) throws ReflectiveOperationException {
        Object[] arguments = {signature, error, row};
        onError.invoke(handler, Arrays.copyOf(arguments, onError.getParameterCount()));
        Warnings.OF_REQUEST.goOnAfter(error);
    }
}

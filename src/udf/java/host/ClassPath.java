package tamworth;

import org.apache.commons.logging.LogFactory;
import org.apache.hadoop.conf.Configuration;

import java.io.File;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Adds the arguments, which are the API's jars and then the user's, to the class path, and serves.
 *
 * <p>A search that passes a jar opens it, and opening all of the API would double the time to
 * start. So the worker's jar has a copy of each class that a usual call needs, and an index of the
 * API; see `Rehearsal`.
 */
public final class ClassPath {
    private ClassPath() {}

    public static void main(String[] arguments) throws Exception {
        List<String> path = new ArrayList<>(Arrays.asList(arguments));
        String own = System.getProperty("java.class.path");
        InputStream index = ClassLoader.getSystemResourceAsStream(ApiIndex.FILE);
        if (index != null && !isLoggingConfigured()) {
            startLibraries();
            ApiIndex.bringForward(path, index);
        }
        // `java.lang.instrument` specifies this method for system class loaders.
        ClassLoader loader = ClassLoader.getSystemClassLoader();
        Method append =
                loader.getClass()
                        .getDeclaredMethod("appendToClassPathForInstrumentation", String.class);
        append.setAccessible(true);
        for (String entry : path) {
            append.invoke(loader, entry);
        }
        path.add(0, own);
        System.setProperty("java.class.path", String.join(File.pathSeparator, path));
        Host.serve();
    }

    private static boolean isLoggingConfigured() {
        for (String key : System.getProperties().stringPropertyNames()) {
            if (key.contains("log4j") || key.contains("logging")) {
                return true;
            }
        }
        return false;
    }

    /** As they start, these search the whole class path for settings. */
    static void startLibraries() {
        // Told where its own are, log4j does without reflection that is slow to set up.
        URL settings = ClassPath.class.getResource("/log4j.properties");
        System.setProperty("log4j.configuration", settings.toString());
        System.setProperty("log4j.ignoreTCL", "true");
        LogFactory.getLog(ClassPath.class);
        new Configuration(false);
    }
}

package tamworth;

import org.apache.pig.EvalFunc;
import org.apache.pig.data.BagFactory;
import org.apache.pig.data.DataBag;
import org.apache.pig.data.DataByteArray;
import org.apache.pig.data.Tuple;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;

/** Plays a usual call, to find the classes that it loads. */
public final class Rehearsal {
    /** Copies each class that it loads into the working folder, unless a copy would be refused. */
    private static final class Copying extends URLClassLoader {
        Copying(String... jars) throws IOException {
            super(new URL[] {new File(".").toURI().toURL()}, getSystemClassLoader().getParent());
            for (String jar : jars) {
                addURL(new File(jar).toURI().toURL());
            }
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            Class<?> found = super.findClass(name);
            Path copy = Paths.get(".", name.replace('.', '/') + ".class");
            boolean isSealed = found.getPackage() != null && found.getPackage().isSealed();
            if (!Files.exists(copy) && !isSealed && found.getSigners() == null) {
                try (InputStream bytes = getResourceAsStream(copy.normalize().toString())) {
                    Files.createDirectories(copy.getParent());
                    Files.copy(bytes, copy);
                } catch (IOException error) {
                    throw new ClassNotFoundException(name, error);
                }
            }
            return found;
        }

        /** Whether it goes without an error or a complaint. */
        boolean plays() {
            ByteArrayOutputStream printed = new ByteArrayOutputStream();
            System.setOut(new PrintStream(printed));
            System.setErr(System.out);
            Thread.currentThread().setContextClassLoader(this);
            try {
                loadClass(Rehearsal.class.getName()).getMethod("play").invoke(null);
            } catch (ReflectiveOperationException | LinkageError error) {
                return false;
            }
            return printed.size() == 0;
        }
    }

    public static final class Same extends EvalFunc<String> {
        @Override
        public String exec(Tuple input) throws IOException {
            return (String) input.get(0);
        }
    }

    private Rehearsal() {}

    /**
     * Given the API, adds the copies and the index to the worker's classes in the working folder.
     * There is no index unless the copies will do alone, or if the API has a folder, which may come
     * to hold anything.
     */
    public static void main(String[] api) throws IOException {
        if (Arrays.stream(api).allMatch(entry -> new File(entry).isFile())) {
            new Copying(api).plays();
            if (new Copying().plays()) {
                ApiIndex.write(api);
            }
        }
        System.exit(0);
    }

    public static void play() throws Exception {
        ClassPath.startLibraries();
        BagFactory.getInstance();
        Host host = new Host();
        Tuple field = ColumnReader.tuple("text", "chararray", null);
        DataBag schema = new Bag(Arrays.asList(field));
        Tuple request = ColumnReader.tuple(Same.class.getName(), Schemas.texts(null), "", schema);
        ask(host, 'O', request);
        ask(host, 'B', request);
        request.append(Function.bind(request).get(1));
        ask(host, 'D', request);
        DataByteArray bytes = new DataByteArray("a");
        ask(host, 'C', ColumnReader.tuple("a", 1, 1L, 1f, 1d, true, bytes, schema));
        ask(host, 'F', ColumnReader.tuple());
    }

    private static void ask(Host host, char ask, Tuple row) {
        Bytes request = new Bytes();
        request.addByte(ask);
        request.addInt(0);
        ColumnWriter rows = new ColumnWriter();
        rows.add(row);
        rows.writeCounted(request);
        host.reply(new ColumnReader(request.array));
    }
}

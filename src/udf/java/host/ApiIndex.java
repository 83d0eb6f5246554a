package tamworth;

import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.zip.ZipException;

/** The number of the API's jars, and a hash of each package and resource in them. */
final class ApiIndex {
    static final String FILE = "tamworth/api-index";

    /** Listing more takes as long as opening the API. */
    private static final int MOST_NAMES = 5000;

    private ApiIndex() {}

    static void write(String[] api) throws IOException {
        List<String> names = new ArrayList<>();
        for (String file : api) {
            try (JarFile jar = new JarFile(file)) {
                addNames(jar, names);
            } catch (ZipException noJar) {
                // The JVM passes over it too.
            }
        }
        Bytes index = new Bytes(), keys = new Bytes();
        names.stream().mapToInt(ApiIndex::key).distinct().sorted().forEach(keys::addInt);
        index.addInt(api.length);
        index.addBlob(keys);
        Files.write(Paths.get(FILE), Arrays.copyOf(index.array, index.size));
    }

    /** Moves the user's jars before the API's, up to the first that could hide a part of it. */
    static void bringForward(List<String> path, InputStream index) throws IOException {
        byte[] bytes = new byte[index.available()];
        new DataInputStream(index).readFully(bytes);
        ColumnReader reader = new ColumnReader(bytes);
        int first = reader.in.getInt(), end = first;
        int[] keys = reader.counts();
        while (end < path.size() && isApart(new File(path.get(end)), keys)) {
            end++;
        }
        Collections.rotate(path.subList(0, end), end - first);
    }

    private static boolean isApart(File entry, int[] keys) {
        List<String> names = new ArrayList<>();
        if (entry.isDirectory()) {
            addNames(entry, "", names);
        } else {
            try (JarFile jar = new JarFile(entry, false)) {
                Manifest manifest = jar.getManifest();
                boolean bringsOthers =
                        manifest != null
                                && manifest.getMainAttributes().getValue("Class-Path") != null;
                if (bringsOthers || jar.size() > MOST_NAMES) {
                    return false;
                }
                addNames(jar, names);
            } catch (IOException noJar) {
                return false;
            }
        }
        for (String name : names) {
            if (Arrays.binarySearch(keys, key(name)) >= 0) {
                return false;
            }
        }
        return names.size() <= MOST_NAMES;
    }

    private static void addNames(JarFile jar, List<String> names) {
        for (JarEntry entry : Collections.list(jar.entries())) {
            if (!entry.isDirectory() && !entry.getName().equals(JarFile.MANIFEST_NAME)) {
                names.add(entry.getName());
            }
        }
    }

    private static void addNames(File folder, String start, List<String> names) {
        String[] children = folder.list();
        for (int at = 0;
                children != null && at < children.length && names.size() <= MOST_NAMES;
                at++) {
            names.add(start + children[at]);
            addNames(new File(folder, children[at]), start + children[at] + "/", names);
        }
    }

    /** The classes of a package share one, which keeps the index small. */
    private static int key(String name) {
        int slash = name.lastIndexOf('/');
        return (slash > 0 && name.endsWith(".class") ? name.substring(0, slash + 1) : name)
                .hashCode();
    }
}

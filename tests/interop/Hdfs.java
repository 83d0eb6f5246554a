import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs HDFS on loopback, in the given folder and on the given port, until it is ended. */
public class Hdfs {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        // Small blocks, so that modest files have several.
        settings.set("dfs.namenode.fs-limits.min-block-size", "1024");
        settings.set("dfs.datanode.hostname", "127.0.0.1");
        new MiniDFSCluster.Builder(settings, new File(arguments[0]))
            .nameNodePort(Integer.parseInt(arguments[1]))
            .build()
            .waitClusterUp();
        System.out.println("ready");
        Thread.currentThread().join();
    }
}

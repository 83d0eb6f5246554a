import java.io.File;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.LocalHBaseCluster;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.zookeeper.MiniZooKeeperCluster;

/** HBase in one process, on loopback, with an empty table `staff`. It takes a folder, and a port for ZooKeeper. */
public class HBase {
    public static void main(String[] arguments) throws Exception {
        var configuration = HBaseConfiguration.create();
        configuration.set("hbase.rootdir", "file:" + arguments[0] + "/hbase");
        configuration.set("hbase.tmp.dir", arguments[0]);
        configuration.set("hbase.zookeeper.quorum", "127.0.0.1");
        configuration.set("hbase.zookeeper.property.clientPort", arguments[1]);
        configuration.set("hbase.wal.provider", "filesystem");
        configuration.setBoolean("hbase.unsafe.stream.capability.enforce", false);
        configuration.set("hbase.master.hostname", "localhost");
        configuration.set("hbase.unsafe.regionserver.hostname", "localhost");
        for (String server : new String[] {"master", "regionserver"}) {
            configuration.set("hbase." + server + ".ipc.address", "127.0.0.1");
            configuration.setInt("hbase." + server + ".port", 0);
            configuration.setInt("hbase." + server + ".info.port", -1);
        }

        var zooKeeper = new MiniZooKeeperCluster(configuration);
        zooKeeper.addClientPort(Integer.parseInt(arguments[1]));
        zooKeeper.startup(new File(arguments[0], "zookeeper"));
        new LocalHBaseCluster(configuration).startup();

        var table = TableDescriptorBuilder.newBuilder(TableName.valueOf("staff"));
        table.setColumnFamily(ColumnFamilyDescriptorBuilder.of("info"));
        // Two regions, so that a LOAD has two splits.
        ConnectionFactory.createConnection(configuration).getAdmin().createTable(table.build(), new byte[][] {{'2'}});
        System.out.println("ready");
    }
}

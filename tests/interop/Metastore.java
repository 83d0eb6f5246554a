import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's own metastore on the loopback port given. Hive's launcher would listen on every address. */
public class Metastore {
    public static void main(String[] arguments) throws Exception {
        var configuration = new HiveConf();
        var handler = HiveMetaStore.newRetryingHMSHandler(new HiveMetaStore.HMSHandler("test", configuration, false), configuration);
        var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
        System.out.println("ready");
        new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(new TSetIpAddressProcessor<>(handler))).serve();
    }
}

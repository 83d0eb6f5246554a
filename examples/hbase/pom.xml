<!-- The jars that HBaseStorage needs. Nothing is built from this file. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tamworth</groupId>
  <artifactId>hbase-client</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId><artifactId>hbase-mapreduce</artifactId><version>2.5.10-hadoop3</version>
    </dependency>
  </dependencies>
</project>

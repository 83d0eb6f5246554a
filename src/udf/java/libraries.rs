//! Where the classes of well-known libraries come from.

const PIG_API: &str = "Apache Pig's own jar, which `pig -install-java` gets";

/// The start of a class's name, and its jars, by their names in Maven. The first that fits is taken.
const LIBRARIES: &[(&str, &str)] = &[
    ("org.apache.pig.piggybank.", "piggybank, which `pig -install-java` gets"),
    (
        "org.apache.pig.backend.hadoop.hbase.",
        "Apache Pig's own jar, which `pig -install-java` gets; it needs HBase's client too",
    ),
    ("org.apache.pig.test.", "the jar of Apache Pig's tests"),
    ("org.apache.pig.tutorial.", "tutorial.jar, which is built from Apache Pig's source"),
    ("org.apache.pig.builtin.", PIG_API),
    ("org.apache.pig.backend.", PIG_API),
    ("org.apache.pig.impl.", PIG_API),
    ("InvokeFor", PIG_API),
    ("HiveUD", PIG_API),
    ("TrevniStorage", PIG_API),
    ("datafu.", "org.apache.datafu:datafu-pig"),
    ("com.twitter.elephantbird.", "com.twitter.elephantbird:elephant-bird-pig, with its -core and -hadoop-compat"),
    (
        "com.mongodb.hadoop.",
        "org.mongodb.mongo-hadoop:mongo-hadoop-pig, with its -core and org.mongodb:mongo-java-driver",
    ),
    ("org.elasticsearch.hadoop.", "org.elasticsearch:elasticsearch-hadoop"),
    ("org.apache.cassandra.", "org.apache.cassandra:cassandra-all, up to version 2.2"),
    ("org.apache.phoenix.pig.", "org.apache.phoenix:phoenix-pig"),
    ("org.apache.parquet.", "org.apache.parquet:parquet-pig-bundle"),
    ("parquet.", "com.twitter:parquet-pig-bundle"),
    ("org.apache.iceberg.pig.", "org.apache.iceberg:iceberg-pig"),
    ("org.apache.datasketches.pig.", "org.apache.datasketches:datasketches-pig"),
];

/// Completes "usually in".
pub fn usual_jars(class: &str) -> Option<&'static str> {
    LIBRARIES.iter().find(|(start, _)| class.starts_with(start)).map(|&(_, jars)| jars)
}

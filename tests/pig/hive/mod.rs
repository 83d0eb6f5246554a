//! Hive tables and HiveQL, on the embedded catalog. `tests/interop` checks them against Spark and a real metastore.

mod analytic;
mod catalog;
mod errors;
mod from_pig;
mod queries;
mod random_queries;
mod semantics;
mod table_files;
mod to_pig;
mod writes;

use crate::sandbox::{Run, Sandbox};

impl Sandbox {
    fn hive_run(&self, statements: &str) -> Run {
        self.pig(&["hive", "-e", statements])
    }

    #[track_caller]
    fn hive(&self, statements: &str) -> String {
        self.hive_run(statements).output()
    }
}

/// Three years of flights, in a table partitioned by year.
fn with_flights() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hive(
        "CREATE TABLE flights (code STRING, delay INT) PARTITIONED BY (year INT);
         INSERT INTO flights VALUES ('a', 5, 1987), ('b', 7, 1987), ('c', 9, 1988), ('d', NULL, 1989)",
    );
    sandbox
}

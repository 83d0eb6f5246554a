//! ILLUSTRATE, EXPLAIN, `pig trace`, `pig learn` and `pig test`.

mod explain;
mod illustrate;
mod learn;
mod script_tests;
mod trace;

use crate::sandbox::Sandbox;

const PIGS: &str = "pigs = LOAD 'pigs.tsv' AS (name:chararray, farm:int, age:int, kg:int);
farms = LOAD 'farms.csv' USING PigStorage(',') AS (id:int, title:chararray, region:chararray);\n";

fn with_pigs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("lessons", "");
    sandbox
}

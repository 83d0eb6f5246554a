//! ILLUSTRATE, EXPLAIN, `pig trace`, `pig learn`, `pig test` and `pig grade`.

mod explain;
mod grade;
mod grade_guards;
mod illustrate;
mod learn;
mod script_tests;
mod trace;
mod whole_scripts;

use crate::sandbox::Sandbox;

const PIGS: &str = "pigs = LOAD 'pigs.tsv' AS (name:chararray, farm:int, age:int, kg:int);
farms = LOAD 'farms.csv' USING PigStorage(',') AS (id:int, title:chararray, region:chararray);\n";

fn with_pigs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("lessons", "");
    sandbox
}

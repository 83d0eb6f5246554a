//! What a job that runs unattended needs: a report, strictness, a log, rejects and null markers.

mod messages;
mod null_markers;
mod rejects;
mod report;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Line 2 has a bad number, and line 3 a bad date.
const SALES: &str = "1\t2024-01-05\t10\n2\t2024-01-05\tten\n3\t2024-13-45\t30\n4\t2024-01-06\t40\n";
const LOAD_SALES: &str = "sales = LOAD 'sales' AS (id:int, day:chararray, amount:int);\n";

fn report_in(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("run.json")).unwrap()
}

/// Those of every job, in the folder `rejects`.
fn rejects_in(sandbox: &Sandbox) -> Vec<Value> {
    let files: String = sandbox.list("rejects").iter().map(|name| sandbox.read(&format!("rejects/{name}"))).collect();
    files.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

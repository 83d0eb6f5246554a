//! What a job that runs unattended needs: a report, strictness, a log, rejects and null markers.

mod messages;
mod null_markers;
mod rejects;
mod report;

use serde_json::Value;

use crate::sandbox::{Sandbox, project_path};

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

#[test]
fn the_manuals_job_runs_and_keeps_the_rejects_that_it_shows() {
    let page = std::fs::read_to_string(project_path("docs/nightly.md")).unwrap();
    let blocks = |kind: &str| -> String {
        page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(kind)).collect()
    };
    let sandbox = Sandbox::with("orders.pig", blocks("pig\n"));
    sandbox.write("etl/orders/2024-01-05.tsv", blocks("tsv\n"));
    sandbox.write("nightly.properties", blocks("properties\n"));

    for command in blocks("sh\n").lines().filter_map(|line| line.strip_prefix("pig ")) {
        sandbox.pig(&Vec::from_iter(command.split(' '))).output();
    }
    assert_eq!(sandbox.read(&format!("rejects/{}", sandbox.list("rejects")[0])), blocks("jsonl\n"));
    assert_eq!(sandbox.stored("etl/cities/2024-01-05").lines().count(), 2);

    let mut fields = Vec::new();
    add_field_names(&report_in(&sandbox), &mut fields);
    fields.retain(|field| !page.contains(&format!("`{field}`")));
    assert_eq!(fields, Vec::<String>::new(), "the page leaves these out");
}

fn add_field_names(value: &Value, names: &mut Vec<String>) {
    for (name, field) in value.as_object().into_iter().flatten() {
        names.push(name.clone());
        add_field_names(field, names);
    }
    value.as_array().into_iter().flatten().for_each(|item| add_field_names(item, names));
}

//! `pig fmt`.

mod command;
mod properties;
mod style;

use std::fs::File;

use crate::sandbox::{PIG, Run, Sandbox};

fn format_input(options: &[&str], script: &str) -> Run {
    let sandbox = Sandbox::with("input", script);
    let input = File::open(sandbox.path("input")).unwrap();
    sandbox.command_for(PIG).arg("fmt").args(options).stdin(input).output().unwrap().into()
}

//! Links `pig` on Linux so that it starts quickly. A small script spends most of its time on loading the program.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

const STARTUP_FUNCTIONS: &str = "src/startup_functions.txt";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn write_output(name: &str, contents: &str) -> PathBuf {
    let path = PathBuf::from(variable("OUT_DIR")).join(name);
    fs::write(&path, contents).expect("Cargo's folder can be written");
    path
}

/// Not every linker reads scripts, and not every system has GCC's libraries.
fn can_link_with(argument: &str) -> bool {
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(write_output("probe.rs", "fn main() {}")).args(["--out-dir", &variable("OUT_DIR")]);
    rustc.args(["--target", &variable("TARGET"), &format!("-Clink-arg={argument}")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.stderr(Stdio::null()).status().is_ok_and(|status| status.success())
}

/// Puts the functions that every script runs side by side, so that fewer pages are mapped.
fn startup_order() -> String {
    let names = fs::read_to_string(STARTUP_FUNCTIONS).expect("the list is part of the package");
    let sections: String = names.lines().map(|name| format!(".text.{name} .text.unlikely.{name}\n")).collect();
    let script = format!("SECTIONS {{ .text.startup : {{ *(\n{sections}) }} }} INSERT BEFORE .text;\n");
    format!("-T{}", write_output("startup.ld", &script).display())
}

fn main() {
    println!("cargo::rerun-if-changed={STARTUP_FUNCTIONS}");
    let target = |name: &str| variable(&format!("CARGO_CFG_TARGET_{name}"));
    if target("OS") != "linux" || target("ENV") != "gnu" || target("FEATURE").contains("crt-static") {
        return;
    }
    // The libraries for formats and TLS have some 100,000 pointers, which a fixed address saves adjusting.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder inside, there is one shared library fewer to load.
    let unwinder = "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive".to_owned();
    let order = (variable("OPT_LEVEL") != "0").then(startup_order);
    for argument in order.into_iter().chain([unwinder]).filter(|argument| can_link_with(argument)) {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

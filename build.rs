//! Links `pig` at a fixed address on Linux. The libraries for formats and TLS have tables of some 100,000 pointers,
//! and adjusting those at each start would take longer than a small script does.

fn main() {
    let setting = |name: &str| std::env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if setting("OS") == "linux" && setting("ENV") == "gnu" && !setting("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}

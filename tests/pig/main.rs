//! Tests of the real binary and the library. They are one program, so that the crate is linked once.

mod bugs;
mod cases;
mod command_line;
mod conformance;
mod docs;
mod errors;
mod grunt;
mod input;
mod large;
mod library;
mod output;
mod random_scripts;
mod sandbox;
mod teach;

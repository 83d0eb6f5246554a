//! Shows what Pig Latin does: ILLUSTRATE, the trace page, lessons and script tests.
//!
//! `lineage` runs a plan over a few rows and keeps where each row came from. `findings` says what such a trial shows,
//! `sample` picks rows so that it shows much, and `steps` gathers the result by statement for `tables` and `page`.

mod findings;
mod lesson;
mod lineage;
mod page;
mod rows_text;
mod sample;
mod script_test;
mod steps;
mod tables;

pub use lesson::{ANSWER, Course, Lesson};
pub use lineage::Bench;
pub use page::trace_page;
pub use rows_text::difference;
pub use sample::Effort;
pub use script_test::{ScriptTest, Verdict, junit_report};
pub use steps::Illustration;
pub use tables::table;

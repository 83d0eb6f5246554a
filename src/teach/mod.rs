//! Shows what Pig Latin does: ILLUSTRATE, the trace page, lessons and script tests.
//!
//! ILLUSTRATE and the trace page are made in the same way:
//!
//! 1. `lineage` runs a plan on a few rows, and keeps where each row came from. Such a run is a trial.
//! 2. `findings` says what a trial shows, such as a key that found no match.
//! 3. `sample` chooses the input rows whose trial shows the most.
//! 4. `steps` gathers that trial by statement, for `tables` to print or `page` to turn into HTML.

mod findings;
mod junit;
mod keywords;
mod lesson;
mod lineage;
mod page;
mod rows_text;
mod sample;
mod script_test;
mod shuffle_keys;
mod steps;
mod tables;

pub use junit::{TestFailure, Verdict, junit_report};
pub use lesson::{ANSWER, Course, Lesson, LikelyMistake, Section};
pub use lineage::Tracer;
pub use page::{Job, trace_page};
pub use rows_text::difference;
pub use sample::Effort;
pub use script_test::ScriptTest;
pub use steps::Illustration;
pub use tables::{Layout, cell_lines, table};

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
mod progress;
mod rows_text;
mod sample;
mod scores;
mod script_test;
mod shuffle_keys;
mod steps;
mod tables;
mod tolerance;

pub use junit::{TestFailure, Verdict, junit_report};
pub use lesson::{ANSWER, Course, Lesson, LikelyMistake, Section};
pub use lineage::Tracer;
pub use page::{Job, trace_page};
pub use progress::Progress;
pub use rows_text::difference;
pub use sample::Effort;
pub use scores::{Gradebook, Mark, Question};
pub use script_test::{
    Expected, GivenTable, Input, Observation, Outcome, Reader, ScriptTest, Subject, without_expectations,
};
pub use steps::Illustration;
pub use tables::{Layout, cell_lines, table};

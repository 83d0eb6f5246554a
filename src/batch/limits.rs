//! Refuses rows and values that grow past what a batch can hold.

use std::panic::{self, AssertUnwindSafe};

use anyhow::{Result, bail, ensure};

const MAX_ROW_FIELDS: usize = 1_000_000;

/// The planner limits schemas, but cannot know how wide the rows without one are.
pub fn check_width(fields: usize) -> Result<()> {
    ensure!(fields <= MAX_ROW_FIELDS, "a row has more than {MAX_ROW_FIELDS} fields");
    Ok(())
}

struct ValueTooLong;

/// Unwinds to `within_limits`, so that the many loops that build strings need not each pass an error on.
#[cold]
pub(super) fn refuse_value() -> ! {
    panic::resume_unwind(Box::new(ValueTooLong))
}

pub fn within_limits<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    match panic::catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome,
        Err(cause) if cause.is::<ValueTooLong>() => bail!("a single value is over the limit of 1 GB"),
        Err(cause) => panic::resume_unwind(cause),
    }
}

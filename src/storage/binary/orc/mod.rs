//! OrcStorage.
//!
//! orc-rust reads the files, and they are written here: its encoder of integers fails on ordinary values, and it writes
//! no decimals or nested types.

mod loader;
mod storer;
mod stripe;
mod tail;

pub use loader::OrcLoader;
pub use storer::OrcStorer;

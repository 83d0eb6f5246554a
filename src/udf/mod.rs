//! The user's own code, which runs in child processes: STREAM's commands.

mod child;
mod stream;

pub use stream::{Channel, StreamCommand, StreamTask};

//! JsonLoader, elephant-bird's loader of the same name, and JsonStorage.

mod collector;
mod documents;
mod fields;
mod keys;
pub mod loader;
pub mod maps;
mod scanner;
pub mod shape;
pub mod storage;

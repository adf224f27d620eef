//! The input side of `load` and `insert`: parses a source, validates each value for its column, and encodes
//! the rows for staging. JavaScript runs the statements and stores the bytes.

mod batch_builder;
mod consumer;
mod conversion;
mod infer;
mod inferred_type;
mod literal;
mod loader;
mod names;
mod sources;
mod spec;
mod staging;
#[cfg(test)]
mod tests;
mod validate;
mod value;

pub use self::infer::{InferredColumn, infer_columns};
pub use self::loader::{Loader, StepResult};
pub use self::spec::InferenceSpec;
#[cfg(test)]
pub use self::spec::LoadSpec;

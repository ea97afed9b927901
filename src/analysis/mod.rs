//! Pure functions of the model.

pub mod anonymise;
pub mod attribute;
pub mod bench;
pub mod chain;
pub mod declarations;
pub mod diff;
pub mod findings;
pub mod gc;
pub mod hot;
pub mod measured;
pub mod origin;
pub mod report;
pub mod sanitize;
pub mod statistics;
pub mod words;

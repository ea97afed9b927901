//! Pure functions of the model.

pub mod attribute;
pub mod chain;
pub mod findings;
pub mod gc;
pub mod hot;
pub mod origin;
pub mod report;
pub mod sanitize;

//! Pure functions of the model.

pub mod gc;

pub mod hot;
pub mod origin;
pub mod sanitize;

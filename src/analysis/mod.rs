//! Pure functions of the model.

pub mod anonymise;
pub mod attribute;
pub mod bench;
pub mod breakdown;
pub mod chain;
pub mod compilation;
pub mod declarations;
pub mod dependencies;
pub mod diff;
pub mod findings;
pub mod gc;
pub mod hot;
pub mod measured;
pub mod one_off;
pub mod origin;
pub mod report;
pub mod sanitize;
pub mod schedule;
pub mod statistics;
pub mod suggestions;
pub mod tasks;
pub mod words;

//! Promises about the project as a whole.

#[path = "../support/mod.rs"]
mod support;

mod format_1;
mod layers;
mod manners;

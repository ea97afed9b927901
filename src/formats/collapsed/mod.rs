//! Collapsed stacks: `[main tid=7];java/lang/Thread.run;App.work 12`, a line for each stack.

mod meaning;
mod names;
mod reader;
mod stacks;
mod writer;

pub use meaning::meaning;
pub(super) use reader::read;
pub use writer::{write, write_tree};

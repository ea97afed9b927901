//! The model that readers fill and analyses read. No I/O.
pub mod details;
pub mod gc;
pub mod recorded;
pub mod sources;
pub mod timeline;

/// Declares the index of one of a profile's tables.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(super) u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

mod call_tree;
mod frames;
mod inlining;
mod interner;
mod missed_runs;
pub mod naming;
mod samples;
mod stack_profile;
mod stacks;

pub use call_tree::CallTree;
pub use frames::{Code, Frame, FrameId, FrameType, Frames, Method, MethodId, NameId};
pub use inlining::Inlining;
pub use naming::FrameStyle;
pub use samples::{Kind, Measure, Sample, Thread, ThreadId, Unit};
pub use stack_profile::Profile;
pub use stacks::{StackId, Stacks};

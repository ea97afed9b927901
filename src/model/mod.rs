//! The model that readers fill and analyses read. No I/O.

/// Declares an enum with the one spelling that files, JSON and text share.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$inner])* #[serde(rename = $text)] $variant,)+ }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $text,)+ })
            }
        }

        impl std::str::FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                $(if text.eq_ignore_ascii_case($text) { return Ok(Self::$variant); })+
                Err(concat!("expected one of:", $(" ", $text),+))
            }
        }
    };
}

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

pub mod details;
pub mod difference;
pub mod fingerprint;
pub mod gc;
pub mod history;
pub mod operation;
pub mod reason;
pub mod recorded;
pub mod scenario;
pub mod sources;
pub mod summary;
pub mod timeline;
pub mod trace_parent;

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
pub use interner::Names;
pub use naming::FrameStyle;
pub use samples::{Kind, Measure, Sample, Thread, ThreadId, Unit};
pub use stack_profile::Profile;
pub use stacks::{StackId, Stacks};

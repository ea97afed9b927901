//! What every detector uses.

pub use super::claim::Claim;
pub use super::evidence::Evidence;
pub use super::group::{Group, by_line, by_loop, by_place, caller_of, suspect};
pub use super::threshold::Threshold;
pub use crate::analysis::attribute::Activity::*;
pub use crate::analysis::attribute::{EventRef, Location, Owner, OwnerKind, Phase, spans};
pub use crate::analysis::edits::{Edit, Edits};
pub use crate::analysis::words::{count, listed, plural, time};
pub use crate::model::operation::Operation;
pub use crate::model::sources::Construct;

//! What more cores or quicker tasks would save.

use crate::analysis::attribute::Attribution;
use crate::analysis::what_if::{self, Question, WhatIf};
use crate::report;
use serde::Serialize;

#[derive(Serialize)]
pub struct Outlook {
    /// As `gprof what-if` writes it.
    #[serde(flatten)]
    result: WhatIf,
    enough: Option<String>,
}

/// `None` where the recording can't be replayed.
pub fn of(attribution: &Attribution) -> Option<Outlook> {
    let result = what_if::predict(attribution, &Question::default()).ok()?;
    let enough = report::what_if::enough(&result.outlook.cores);
    Some(Outlook { result, enough })
}

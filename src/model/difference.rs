//! How an output of one build differs from that of another.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Difference {
    pub file: String,
    /// In an archive. `!/` leads into an archive inside it.
    pub entry: Option<String>,
    pub change: Change,
    /// Of the first line that differs, if it is text.
    pub line_number: Option<usize>,
    /// That line in the later build. `None` if it has no such line, or it may hold a credential.
    pub line: Option<String>,
    pub earlier_line: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    #[default]
    Content,
    Added,
    Removed,
    /// The rest are of archives whose entries have the same contents.
    Order,
    Times,
    OrderAndTimes,
    /// Permissions, owners, comments or compression.
    Metadata,
}

impl Change {
    /// Whether unpacking both would give the same bytes.
    pub fn is_packaging(self) -> bool {
        !matches!(self, Self::Content | Self::Added | Self::Removed)
    }
}

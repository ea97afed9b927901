//! Why Gradle ran a task, or configured a build again.

/// `message` is Gradle's own wording, kept only to be quoted.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub cause: Cause,
    /// The input that the message names.
    pub input: Option<InputChange>,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct InputChange {
    pub property: String,
    pub change: Change,
    pub file: Option<String>,
    /// The task that has the file among its outputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub producer: Option<String>,
}

impl InputChange {
    pub fn new(property: &str, change: Change, file: Option<&str>) -> Self {
        Self {
            property: property.into(),
            change,
            file: file.map(Into::into),
            producer: None,
        }
    }
}

spelled! {
    Change {
        Added = "added",
        Removed = "removed",
        Modified = "modified",
        Value = "value",
        /// The same bytes are in another place, and the place matters to the task.
        Path = "path",
        Order = "order",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    NoOutputs,
    NeverUpToDate,
    /// By `doNotTrackState` or `@UntrackedTask`.
    Untracked,
    NoHistory,
    ImplementationChanged,
    /// By `--rerun-tasks` or `--rerun`.
    Forced,
    ValueChanged {
        property: Option<String>,
    },
    InputFileChanged {
        is_source: bool,
    },
    /// `clean` removes outputs on purpose, while a changed one had another writer.
    OutputChanged {
        was_removed: bool,
        file: Option<String>,
    },
    Other,
}

impl Cause {
    pub fn is_removal(&self) -> bool {
        matches!(self, Self::OutputChanged { was_removed, .. } if *was_removed)
    }
}

/// Why the configuration cache was not reused.
#[derive(Clone, Debug, PartialEq)]
pub struct CacheMiss {
    /// There was no entry, or the build logic changed.
    pub is_ordinary: bool,
    /// The variable, property or file that changed, without its folder.
    pub input: Option<String>,
    pub kind: CacheInput,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CacheInput {
    Environment,
    SystemProperty,
    Other,
}

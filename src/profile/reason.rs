//! Why Gradle ran a task, or configured a build again.

/// `message` is Gradle's own wording, kept only to be quoted.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    NoOutputs,
    NeverUpToDate,
    NoHistory,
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

/// Why the configuration cache was not reused.
#[derive(Clone, Debug, PartialEq)]
pub struct CacheMiss {
    /// There was no entry, or the build logic changed.
    pub is_ordinary: bool,
    /// The variable, property or file that changed, without its folder.
    pub input: Option<String>,
    pub message: String,
}

//! What Gradle's configuration cache refuses in a build.

use serde::{Deserialize, Serialize};

spelled! {
    #[derive(Default)]
    ProblemCause {
        Listener = "listener",
        Process = "process",
        /// A running task uses `project`, `extensions` or the like.
        ModelAtExecution = "model-at-execution",
        /// A task's action uses a script's variable or method.
        ScriptReference = "script-reference",
        /// A task holds an object that can't be stored.
        DisallowedType = "disallowed-type",
        #[default]
        Other = "other",
    }
}

/// Gradle's message is not kept, since it can hold a command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CacheProblem {
    pub cause: ProblemCause,
    /// The method or type that is refused, as `Task.project`.
    pub subject: Option<String>,
    pub task: Option<String>,
    pub task_class: Option<String>,
    /// The script, or the plugin's id or class, that Gradle blames.
    pub script: Option<String>,
    pub plugin: Option<String>,
    /// The classes and lines of its stack that are not Gradle's or a language's, innermost first.
    pub frames: Vec<(String, u32)>,
}

//! Gradle's messages on why it did work again. No other file reads its English.

use crate::model::reason::{CacheInput, CacheMiss, Cause, Change, InputChange, Reason};

/// Gradle ends a list that it cut short with "and more...", which is no reason of its own.
pub fn all(messages: Vec<String>) -> Vec<Reason> {
    let own = messages.into_iter().filter(|one| one != "and more...");
    own.map(reason).collect()
}

fn reason(message: String) -> Reason {
    let says = |words| message.contains(words);
    let cause = if says("not declared any outputs") {
        Cause::NoOutputs
    } else if says("upToDateWhen is false") {
        Cause::NeverUpToDate
    } else if says("state is not tracked") || says("is untracked") {
        Cause::Untracked
    } else if [
        "Class path of ",
        "The type of ",
        "One or more additional actions",
        "Implementation of ",
    ]
    .iter()
    .any(|start| message.starts_with(start))
    {
        Cause::ImplementationChanged
    } else if says("No history is available") {
        Cause::NoHistory
    } else if says("'--rerun") {
        Cause::Forced
    } else if says("Value of input property") {
        Cause::ValueChanged {
            property: quoted(&message).map(str::to_owned),
        }
    } else if says("Input property") || says("Input file property") {
        Cause::InputFileChanged {
            is_source: says("/src/") || says(" src/"),
        }
    } else if says("Output property") {
        let file = message
            .split_once("' file ")
            .and_then(|(_, rest)| Some(rest.rsplit_once(" has ")?.0.to_owned()));
        Cause::OutputChanged {
            was_removed: says(" has been removed"),
            file,
        }
    } else {
        Cause::Other
    };
    let input = match cause {
        Cause::ValueChanged { .. } | Cause::InputFileChanged { .. } => input(&message),
        _ => None,
    };
    Reason {
        cause,
        input,
        message,
    }
}

fn input(message: &str) -> Option<InputChange> {
    let (file, verb) = match message.split_once("' file ") {
        Some((_, rest)) => rest
            .rsplit_once(" has ")
            .map(|(file, verb)| (Some(file), verb))?,
        None => (None, message.split_once("' has ")?.1),
    };
    let change = match file {
        _ if verb.starts_with("been added") => Change::Added,
        _ if verb.starts_with("been removed") => Change::Removed,
        Some(_) => Change::Modified,
        None => Change::Value,
    };
    Some(InputChange::new(quoted(message)?, change, file))
}

/// Gradle's message or, for a reason that has none, one that names no property or file.
pub fn message(reason: &Reason) -> &str {
    match reason.cause {
        _ if !reason.message.is_empty() => &reason.message,
        Cause::NoOutputs => "Task has not declared any outputs despite executing actions.",
        Cause::NeverUpToDate => "Task.upToDateWhen is false.",
        Cause::Untracked => "Task state is not tracked.",
        Cause::ImplementationChanged => "Implementation of task has changed.",
        Cause::NoHistory => "No history is available.",
        Cause::Forced => "Executed with '--rerun-tasks'.",
        Cause::ValueChanged { .. } => "Value of input property has changed.",
        Cause::InputFileChanged { is_source: true } => "Input property has a changed file in src/.",
        Cause::InputFileChanged { .. } => "Input property has a changed file.",
        Cause::OutputChanged {
            was_removed: true, ..
        } => "Output property has a file that has been removed.",
        Cause::OutputChanged { .. } => "Output property has a changed file.",
        Cause::Other => "",
    }
}

pub fn cache_miss(message: &str) -> CacheMiss {
    let ordinary = [
        ".gradle'",
        ".kts'",
        ".toml'",
        "an input to task",
        "init script",
        "no cached configuration",
    ];
    CacheMiss {
        is_ordinary: ordinary.iter().any(|words| message.contains(words)),
        input: quoted(message)
            .and_then(|name| name.rsplit('/').next())
            .map(str::to_owned),
        kind: match () {
            _ if message.contains("environment variable") => CacheInput::Environment,
            _ if message.contains("system propert") => CacheInput::SystemProperty,
            _ => CacheInput::Other,
        },
        // Gradle's log line ends in a full stop, and its operation's result does not.
        message: message.trim_end_matches('.').to_owned(),
    }
}

fn quoted(message: &str) -> Option<&str> {
    message.split('\'').nth(1).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_lost_to_clean_have_no_other_cause() {
        let removed = "Output property 'classes' file build/A.class has been removed.";
        let reasons = all([removed, "and more...", "and more..."]
            .map(Into::into)
            .into());
        let lost = Cause::OutputChanged {
            was_removed: true,
            file: Some("build/A.class".into()),
        };
        assert_eq!(
            Vec::from_iter(reasons.into_iter().map(|one| one.cause)),
            [lost]
        );
    }

    #[test]
    fn a_cause_survives_the_loss_of_its_names() {
        let value = |property: Option<&str>| Cause::ValueChanged {
            property: property.map(Into::into),
        };
        let named = reason("Value of input property 'stamp' has changed for task ':a'".into());
        assert_eq!(named.cause, value(Some("stamp")));
        for cause in [
            Cause::NoOutputs,
            Cause::NeverUpToDate,
            Cause::NoHistory,
            Cause::Untracked,
            Cause::ImplementationChanged,
            Cause::Forced,
            value(None),
            Cause::InputFileChanged { is_source: true },
            Cause::InputFileChanged { is_source: false },
            Cause::OutputChanged {
                was_removed: true,
                file: None,
            },
            Cause::OutputChanged {
                was_removed: false,
                file: None,
            },
        ] {
            let nameless = Reason {
                cause,
                input: None,
                message: String::new(),
            };
            assert_eq!(reason(message(&nameless).into()).cause, nameless.cause);
        }
    }
}

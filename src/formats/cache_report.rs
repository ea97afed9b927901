//! The problems in Gradle's `configuration-cache-report.html`, which holds them as JSON.

use crate::model::cache_problem::{CacheProblem, ProblemCause};
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

const MOST_PROBLEMS: usize = 1000;
const MOST_FRAMES: usize = 8;
const INTERNAL: [&str; 8] = [
    "org.gradle.",
    "java.",
    "jdk.",
    "sun.",
    "groovy.",
    "org.codehaus.groovy.",
    "kotlin.",
    "com.google.common.",
];

static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\tat (?:\S*/)?([\w.$]+)\.[^.(]+\(.*:(\d+)\)").expect("a valid pattern")
});

/// A page that has no such data has no problems.
pub fn problems(page: &str) -> Vec<CacheProblem> {
    let data = || -> Option<Value> {
        let (_, rest) = page.split_once("// begin-report-data")?;
        let (json, _) = rest.rsplit_once("// end-report-data")?;
        // Most reports only list inputs, and can be long.
        serde_json::from_str(Some(json).filter(|json| json.contains("\"problem\":"))?).ok()
    };
    let data = data().unwrap_or_default();
    (items(&data["diagnostics"])
        .filter_map(problem)
        .take(MOST_PROBLEMS))
    .collect()
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn problem(diagnostic: &Value) -> Option<CacheProblem> {
    use ProblemCause::*;
    let fragments = || items(&diagnostic["problem"]);
    let message = String::from_iter(fragments().filter_map(|one| one["text"].as_str()));
    let cause = match () {
        // Loading an entry repeats what storing it has said.
        _ if message.is_empty()
            || message.contains("deserialize")
            || message.contains("not assignable") =>
        {
            return None;
        }
        _ if message.contains("registration of") => Listener,
        _ if message.contains("external process") => Process,
        _ if message.contains("script object") => ScriptReference,
        _ if message.contains("at execution time") => ModelAtExecution,
        _ if message.contains("object of type") => DisallowedType,
        _ => Other,
    };
    let subject = (fragments().rev().find_map(|one| one["name"].as_str()))
        .filter(|_| matches!(cause, Listener | ModelAtExecution | DisallowedType));
    let traced = |kind: &str, field: &str| {
        let mut trace = items(&diagnostic["trace"]);
        trace.find(|one| one["kind"] == kind)?[field].as_str()
    };
    let (what, name) = (traced("BuildLogic", "location"))
        .and_then(|text| Some((text, text.split('\'').nth(1)?.to_owned())))
        .unzip();
    let is_plugin = what.is_some_and(|text| text.starts_with("plugin"));
    Some(CacheProblem {
        cause,
        subject: subject.map(Into::into),
        task: traced("Task", "path").map(Into::into),
        task_class: traced("Task", "type").map(Into::into),
        script: name.clone().filter(|_| !is_plugin),
        plugin: name.filter(|_| is_plugin),
        frames: frames(&diagnostic["error"]),
    })
}

/// Older Gradles give the stack as one text, and newer ones in parts.
fn frames(error: &Value) -> Vec<(String, u32)> {
    let parts = items(&error["parts"]).filter_map(|part| part["text"].as_str());
    let found = (parts.chain(error.as_str())).flat_map(|text| FRAME.captures_iter(text));
    found
        .filter(|frame| !INTERNAL.iter().any(|start| frame[1].starts_with(start)))
        .filter_map(|frame| {
            Some((
                frame[1].split('$').next()?.to_owned(),
                frame[2].parse().ok()?,
            ))
        })
        .take(MOST_FRAMES)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const PAGE: &str = r#"// begin-report-data
        {"diagnostics": [{"trace": [{"kind": "BuildLogic", "location": "build file 'a/build.gradle'"}],
        "problem": [{"text": "external process started "}, {"name": "login s3cret"}],
        "error": "No.\n\tat java.base/java.lang.Runtime.exec(Runtime.java:9)\n\tat build_1$_c.run(/x (1)/build.gradle:2)"}]}
        // end-report-data"#;

    #[test]
    fn a_problem_keeps_its_place_and_not_its_command() {
        let expected = CacheProblem {
            cause: ProblemCause::Process,
            script: Some("a/build.gradle".into()),
            frames: vec![("build_1".into(), 2)],
            ..CacheProblem::default()
        };
        assert_eq!(problems(PAGE), [expected]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn damage_adds_no_problem_and_no_secret(at in 0..PAGE.len(), junk in "[ -~]{0,3}") {
            let found = problems(&format!("{}{junk}{}", &PAGE[..at], &PAGE[at + 1..]));
            let text = format!("{found:?}");
            prop_assert!(found.len() <= 1 && !text.contains("s3cret"));
        }
    }
}

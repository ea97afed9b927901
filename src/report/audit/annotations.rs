//! An audit's result as annotations for CI.

use super::{failures, finders, misses, names, ranking};
use crate::analysis::audit::{Audit, Experiment};
use crate::analysis::words::time;
use crate::report::github::Annotation;

/// What made a gate fail is an error, and all else a warning. Errors come first.
pub fn annotations(audit: &Audit) -> Vec<Annotation> {
    let has_failed = |one: &Experiment| one.passed == Some(false);
    let mut all = Vec::from_iter(
        failures(audit)
            .into_iter()
            .map(|(title, message)| Annotation {
                is_error: audit.first_build_ms.is_none() || audit.over_limit().next().is_some(),
                title,
                message: Vec::from_iter(message.lines().map(str::trim)).join(" "),
                location: None,
            }),
    );
    for (one, sentence) in misses(audit) {
        let cache = &one.configuration_cache;
        all.push(Annotation {
            is_error: has_failed(one),
            title: format!(
                "The configuration cache was not reused ({})",
                time(one.avoidable_ms)
            ),
            message: with_advice(sentence, &cache.advice),
            location: cache.location.clone(),
        });
    }
    for group in ranking(audit, true) {
        let (root, finders) = (group.roots[0], finders(audit, &group));
        all.push(Annotation {
            title: format!(
                "{} was avoidable in {}",
                time(group.cost_ms),
                names(&finders)
            ),
            is_error: finders.into_iter().any(has_failed),
            message: with_advice(format!("{}.", group.title()), &root.advice),
            location: root.location.clone(),
        });
    }
    all.sort_by_key(|annotation| !annotation.is_error);
    all
}

fn with_advice(sentence: String, advice: &Option<String>) -> String {
    match advice {
        Some(advice) => format!("{sentence} {advice}"),
        None => sentence,
    }
}

//! Annotations for GitHub Actions, written as its workflow commands.

use crate::analysis::attribute::Location;
use crate::analysis::findings::Finding;
use crate::report::terminal::{duration, inert};
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;

pub struct Annotation {
    pub is_error: bool,
    pub title: String,
    pub message: String,
    pub location: Option<Location>,
}

impl Annotation {
    pub fn of_finding(finding: &Finding) -> Self {
        Self {
            is_error: false,
            title: format!("{} ({})", finding.title, duration(finding.cost_ms as f64)),
            message: finding.advice.clone(),
            location: finding.location.clone(),
        }
    }

    /// `project` is the way from the repository's root to the project's.
    pub fn command(&self, project: &Path) -> String {
        let data = |text: &str| defused(&inert(text)).replace('%', "%25");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let place = self
            .location
            .as_ref()
            .map_or(String::new(), |Location { path, line }| {
                format!(
                    "file={},line={line},",
                    property(&project.join(path).to_string_lossy())
                )
            });
        let level = if self.is_error { "error" } else { "warning" };
        format!(
            "::{level} {place}title={}::{}",
            property(&self.title),
            data(&self.message)
        )
    }
}

/// Breaks the two marks that start a command: `::` first on a line, and `##[` anywhere.
pub fn defused(text: &str) -> String {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^(\s*:):").expect("a valid pattern"));
    START.replace_all(text, r"$1\:").replace("##[", r"##\[")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let annotation = Annotation {
            is_error: true,
            title: "a::b,line=1".into(),
            message: "100%0A\n::stop-commands::x".into(),
            location: Some(Location {
                path: "a,b.gradle".into(),
                line: 3,
            }),
        };
        assert_eq!(
            annotation.command(Path::new("app")),
            r"::error file=app/a%2Cb.gradle,line=3,title=a%3A%3Ab%2Cline=1::100%250A\n::stop-commands::x"
        );
        assert_eq!(
            defused("a::b\n  ::error::x ##[group]"),
            "a::b\n  :\\:error::x ##\\[group]"
        );
    }
}

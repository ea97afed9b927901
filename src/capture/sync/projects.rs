//! Which enabled project a sync belongs to.

use crate::capture::home::GradleHome;
use crate::config::Config;
use crate::config::ide::IdeRule;
use crate::platform::paths;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

/// The built-in rules, the user's, and those of enabled projects. Other projects' files are not trusted.
pub fn rules_for(home: &GradleHome) -> Result<Vec<IdeRule>> {
    let mut rules = Vec::new();
    // A project with broken settings says so in its own builds, and must not stop the others.
    let projects = home.enabled_projects().into_iter();
    let configs = projects.filter_map(|root| Config::load(&root).ok());
    for config in configs.chain([Config::load(home.path())?]) {
        for rule in config.ides {
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
    }
    Ok(rules)
}

/// The innermost enabled project that holds this path.
pub fn by_path(enabled: &[PathBuf], path: &Path) -> Option<PathBuf> {
    let path = paths::normalized(&paths::canonical(path).ok()?);
    enabled
        .iter()
        .filter(|root| path.starts_with(root))
        .max_by_key(|root| root.as_os_str().len())
        .cloned()
}

/// The enabled project of this name, else the only enabled one.
pub fn by_name(enabled: &[PathBuf], name: &str) -> Result<PathBuf> {
    let name = name.trim_matches(['\'', '"', ' ']);
    let named: Vec<_> = enabled
        .iter()
        .filter(|root| !name.is_empty() && is_called(root, name))
        .collect();
    match (&named[..], enabled) {
        (&[root], _) | (_, [root]) => Ok(root.clone()),
        (_, []) => bail!("no project is enabled; run `gprof enable` in one"),
        _ => {
            bail!("it is unclear which enabled project syncs, so recording starts when Gradle does")
        }
    }
}

fn is_called(root: &Path, name: &str) -> bool {
    let names_it = |file: &str| {
        let settings = std::fs::read_to_string(root.join(file)).unwrap_or_default();
        let value = |line: &str| {
            Some(
                line.trim()
                    .strip_prefix("rootProject.name")?
                    .split(['\'', '"'])
                    .nth(1)?
                    == name,
            )
        };
        settings.lines().find_map(value).unwrap_or(false)
    };
    root.ends_with(name) || names_it("settings.gradle") || names_it("settings.gradle.kts")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_decides_and_a_lone_project_needs_none() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(
            folder.path().join("settings.gradle.kts"),
            "rootProject.name = \"shop\"",
        )
        .unwrap();
        let enabled = [PathBuf::from("/code/demo"), folder.path().into()];
        assert_eq!(by_name(&enabled, "'demo'").unwrap(), enabled[0]);
        assert_eq!(by_name(&enabled, "shop").unwrap(), enabled[1]);
        assert!(by_name(&enabled, "other").is_err());
        assert_eq!(by_name(&enabled[..1], "other").unwrap(), enabled[0]);
    }
}

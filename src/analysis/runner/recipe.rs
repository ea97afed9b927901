//! The lines that have a CI service keep Gradle's folders from job to job.

use super::{FolderCost, FolderState};
use crate::analysis::edits::Edit;
use crate::model::details::Details;
use crate::model::runner::{FolderKind, Runner, Service};
use std::path::Path;

const GITLAB_HOME: &str = ".gradle-home";
/// Without it, Kotlin scripts' class paths are hashed for seconds to find what was compiled. Every build
/// rewrites it, so it says nothing of what was restored.
const HASHES: &str = "caches/*/fileHashes";

/// The advice, and the lines if the service is known. They also keep what was restored, so that they
/// can take the place of the job's own.
pub fn recipe(runner: &Runner, build: &Details, folders: &[FolderCost]) -> (String, Option<Edit>) {
    let kept = Vec::from_iter(folders.iter().filter(|one| {
        one.is_sure || one.is_worth_restoring() || one.state == FolderState::Restored
    }));
    let known = runner.home.as_deref();
    let inside = known.filter(|home| !home.starts_with(['~', '/']) && !home.contains(':'));
    let home = match runner.service {
        Some(Service::Gitlab) => inside.unwrap_or(GITLAB_HOME),
        _ => known.unwrap_or("~/.gradle"),
    };
    let paths = Vec::from_iter(kept.iter().flat_map(|folder| {
        let above = if folder.kind == FolderKind::ConfigurationCache {
            &runner.root
        } else {
            home
        };
        let whole = move |path| {
            Path::new(above)
                .join(path)
                .to_string_lossy()
                .replace('\\', "/")
        };
        let hashes = (folder.kind == FolderKind::BuildLogic).then_some(&HASHES);
        folder.kind.paths(build).iter().chain(hashes).map(whole)
    }));
    let mut advice = match runner.service {
        Some(Service::Github) => "Restore those folders before the first Gradle step, as below, or use gradle/actions/setup-gradle.".to_owned(),
        Some(Service::Gitlab) if inside.is_some() => "Merge these lines into the job.".into(),
        Some(Service::Gitlab) => "Merge these lines into the job. GitLab keeps only what is inside the checkout, so they move the Gradle user home there: move any gradle.properties and init.d with it.".into(),
        None => format!("Have the CI service keep these from job to job: {}.", paths.join(", ")),
    };
    advice += " The savings leave out the time that restoring takes.";
    if kept
        .iter()
        .any(|folder| folder.state == FolderState::Useless)
    {
        advice += " What was restored to no use is of another Gradle, another job or other inputs: put Gradle's version and the job's name in the cache's key, and save it on the main branch.";
    }
    if kept
        .iter()
        .any(|folder| folder.kind == FolderKind::ConfigurationCache)
    {
        advice += " The configuration cache needs the others too, and one GRADLE_ENCRYPTION_KEY for all jobs; it can hold secrets.";
    }
    let listed =
        |lead: &str| Vec::from_iter(paths.iter().map(|path| format!("{lead}{path}"))).join("\n");
    let (file, text) = match runner.service {
        None => return (advice, None),
        Some(Service::Github) => {
            let key = "gradle-${{ runner.os }}-${{ github.job }}-${{ hashFiles('**/gradle-wrapper.properties') }}-";
            let paths = listed("      ");
            (
                ".github/workflows",
                format!(
                    "- uses: actions/cache@v5\n  with:\n    path: |\n{paths}\n    key: {key}${{{{ github.sha }}}}\n    restore-keys: {key}"
                ),
            )
        }
        Some(Service::Gitlab) => {
            let variables = inside.map_or(
                format!("variables:\n  GRADLE_USER_HOME: $CI_PROJECT_DIR/{home}\n"),
                |_| String::new(),
            );
            let slash = if runner.root.is_empty() { "" } else { "/" };
            let wrapper = format!(
                "{}{slash}gradle/wrapper/gradle-wrapper.properties",
                runner.root
            );
            let key = format!("  key:\n    prefix: $CI_JOB_NAME_SLUG\n    files: [{wrapper:?}]");
            (
                ".gitlab-ci.yml",
                format!("{variables}cache:\n{key}\n  paths:\n{}", listed("    - ")),
            )
        }
    };
    (
        advice,
        Some(Edit::at_end(
            runner.definition.as_deref().unwrap_or(file),
            text,
        )),
    )
}

//! Which project a folder belongs to.

use std::path::{Path, PathBuf};

const SETTINGS_FILES: &[&str] = &[
    "settings.gradle",
    "settings.gradle.kts",
    "settings.gradle.dcl",
];
const BUILD_FILES: &[&str] = &["build.gradle", "build.gradle.kts"];

/// The root of the Gradle build around `folder`. `buildSrc` belongs to the build that holds it.
pub fn root(folder: &Path) -> Option<PathBuf> {
    let found = nearest(folder, SETTINGS_FILES).or_else(|| nearest(folder, BUILD_FILES))?;
    let outer = found.parent().filter(|_| found.ends_with("buildSrc"));
    Some(outer.and_then(root).unwrap_or_else(|| found.to_owned()))
}

/// As `root`, but profiles can also be read where there is no build, as in a CI artifact.
pub fn root_or_folder(folder: &Path) -> PathBuf {
    let with_profiles = nearest(folder, &[super::DEFAULT_OUTPUT, super::FILE_NAME]);
    match (root(folder), with_profiles) {
        (Some(root), Some(inner)) if inner.starts_with(&root) => inner.to_owned(),
        (Some(root), _) => root,
        (None, other) => other.unwrap_or(folder).to_owned(),
    }
}

fn nearest<'a>(folder: &'a Path, names: &[&str]) -> Option<&'a Path> {
    let holds_one = |folder: &&Path| names.iter().any(|name| folder.join(name).exists());
    folder.ancestors().find(holds_one)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn subprojects_and_build_src_belong_to_the_outer_build() {
        let outer = tempfile::tempdir().unwrap();
        for file in [
            "settings.gradle",
            "app/build.gradle",
            "buildSrc/settings.gradle.kts",
        ] {
            let file = outer.path().join(file);
            fs::create_dir_all(file.with_file_name("src")).unwrap();
            fs::write(file, "").unwrap();
        }
        for inner in ["", "app/src", "buildSrc/src"] {
            assert_eq!(root(&outer.path().join(inner)).unwrap(), outer.path());
        }
    }
}

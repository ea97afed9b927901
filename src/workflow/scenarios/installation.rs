//! Finding the Gradle that a scenario asks for among those that are installed.

use crate::platform::paths::Canonical;
use crate::platform::{files, subprocess};
use anyhow::{Context, Result, ensure};
use std::env;
use std::path::{Path, PathBuf};

/// The project's wrapper, or else the Gradle on PATH.
pub fn default_launcher(root: &Path) -> Result<PathBuf> {
    (launcher(root, "gradlew").or_else(|| subprocess::on_path("gradle"))).context(
        "the project has no executable gradlew, and no gradle is on PATH; pass --gradle-version",
    )
}

/// `version` is a number, or the folder of an installation. Nothing is downloaded.
pub fn launcher_of(version: &str, user_home: &Path) -> Result<PathBuf> {
    let in_home = |home: &Path| launcher(&home.join("bin"), "gradle");
    if Path::new(version).is_dir() {
        let found = in_home(&std::path::absolute(version)?);
        return found.with_context(|| format!("{version} has no bin/gradle"));
    }
    ensure!(
        version.starts_with(|c: char| c.is_ascii_digit()) && !version.contains(['/', '\\']),
        "`{version}` is no version number and no folder; gprof downloads and unpacks no Gradle"
    );
    let jar = format!("lib/gradle-launcher-{version}.jar");
    let mut homes = installations(user_home).filter(|home| home.join(&jar).is_file());
    homes.find_map(|home| in_home(&home)).with_context(|| {
        format!("Gradle {version} is not on PATH, in SDKMAN or among the wrapper's downloads; install it, or give its folder")
    })
}

fn installations(user_home: &Path) -> impl Iterator<Item = PathBuf> {
    let inside = |folder: PathBuf| files::entries(folder).map(|entry| entry.path());
    let downloads = inside(user_home.join("wrapper/dists")).flat_map(inside);
    let sdkman = (env::var_os("SDKMAN_DIR").map(PathBuf::from))
        .or_else(|| Some(env::home_dir()?.join(".sdkman")))
        .map(|folder| folder.join("candidates/gradle"));
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let on_path = (path.into_iter().filter(|folder| folder.is_absolute()))
        .filter_map(|folder| launcher(&folder, "gradle")?.canonical().ok())
        .filter_map(|launcher| Some(launcher.parent()?.parent()?.to_owned()))
        // Homebrew's launcher is a script that calls the real one.
        .flat_map(|home| [home.join("libexec"), home]);
    downloads.chain(sdkman).flat_map(inside).chain(on_path)
}

fn launcher(folder: &Path, name: &str) -> Option<PathBuf> {
    let extension = if env::consts::EXE_SUFFIX.is_empty() {
        ""
    } else {
        "bat"
    };
    Some(folder.join(name).with_extension(extension)).filter(|path| files::can_execute(path))
}

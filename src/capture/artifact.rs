//! Libraries from Maven repositories, at pinned versions and checksums.
//!
//! The user's own Maven or Gradle resolves them, so their mirror and proxy apply.

use super::gradle_command::GradleCommand;
use super::home;
use crate::config;
use crate::platform::{self, files, paths, subprocess};
use anyhow::{Context, Result, anyhow, bail, ensure};
use sha2::{Digest, Sha256};
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

const RESOLVE_LIMIT: Duration = Duration::from_secs(90);
const FAILURE_REMEMBERED: Duration = Duration::from_secs(24 * 3600);

pub struct Artifact {
    group: &'static str,
    pub name: &'static str,
    version: &'static str,
    sha256: &'static str,
    /// For async-profiler, the native library that is kept instead of the jar.
    member: Option<&'static str>,
}

pub const ASYNC_PROFILER: Artifact = Artifact {
    group: "tools.profiler",
    name: "async-profiler",
    version: "4.5",
    sha256: "d0184907de67ca63363f1a6333c75eb7414fb3e13c564641304fe0fdca97363e",
    member: Some(platform::ASYNC_PROFILER_FILE),
};

pub const ASM: Artifact = Artifact {
    group: "org.ow2.asm",
    name: "asm",
    version: "9.9",
    sha256: "03d99a74ad1ee5c71334ef67437f4ef4fe3488caa7c96d8645abc73c8e2017d4",
    member: None,
};

impl Artifact {
    pub fn cached(&self) -> Option<PathBuf> {
        self.cache_file().filter(|file| file.is_file())
    }

    /// Puts it in the cache if it is not there. Never call this inside a build.
    pub fn obtain(&self, gradle: &GradleCommand, project_root: &Path) -> Result<PathBuf> {
        let file = self
            .cache_file()
            .context("set HOME, so that there is a cache for it")?;
        if file.is_file() {
            return Ok(file);
        }
        let jar = match self.in_local_repository() {
            Some(jar) => jar,
            None if gradle.offline => bail!("the build is --offline"),
            None => {
                self.resolve_once_a_day(&file.with_file_name("failure"), gradle, project_root)?
            }
        };
        if self.member.is_none() {
            return home::write(&file, &jar).map(|()| file);
        }
        let mut content = Vec::new();
        zip::ZipArchive::new(Cursor::new(jar))?
            .by_name(platform::async_profiler_in_jar()?)?
            .read_to_end(&mut content)?;
        home::write(&file, &content).map(|()| file)
    }

    fn jar_name(&self) -> String {
        format!("{}-{}.jar", self.name, self.version)
    }

    fn coordinates(&self) -> String {
        format!("{}:{}:{}", self.group, self.name, self.version)
    }

    fn cache_file(&self) -> Option<PathBuf> {
        let folder = format!("{}-{}-{}", self.name, self.version, env::consts::ARCH);
        let file = self.member.map_or(self.jar_name(), str::to_owned);
        Some(config::cache_folder()?.join(folder).join(file))
    }

    fn verified(&self, jar: &Path) -> Result<Vec<u8>> {
        let bytes = fs::read(jar).context("it wrote no jar")?;
        let found = hex::encode(Sha256::digest(&bytes));
        ensure!(
            found == self.sha256,
            "{} has the wrong SHA-256 checksum",
            self.jar_name()
        );
        Ok(bytes)
    }

    fn in_local_repository(&self) -> Option<Vec<u8>> {
        let group = env::home_dir()?
            .join(".m2/repository")
            .join(self.group.replace('.', "/"));
        self.verified(
            &group
                .join(self.name)
                .join(self.version)
                .join(self.jar_name()),
        )
        .ok()
    }

    fn resolve_once_a_day(
        &self,
        memo: &Path,
        gradle: &GradleCommand,
        root: &Path,
    ) -> Result<Vec<u8>> {
        if files::age(memo).is_some_and(|age| age < FAILURE_REMEMBERED) {
            let cause = fs::read_to_string(memo).unwrap_or_default();
            bail!("{cause}; delete {} to try again today", memo.display());
        }
        let mut failures = Vec::new();
        for (tool, mut command, scratch) in self.resolvers(gradle, root)? {
            tracing::info!(tool, artifact = self.coordinates(), "fetching");
            let attempt = subprocess::run_with_watchdog(&mut command, RESOLVE_LIMIT).and_then(
                |(status, _)| {
                    ensure!(
                        status.success(),
                        "it could not resolve {}",
                        self.coordinates()
                    );
                    self.verified(&scratch.path().join(self.jar_name()))
                },
            );
            match attempt {
                Ok(jar) => return Ok(jar),
                Err(error) => failures.push(format!("{tool}: {error}")),
            }
        }
        ensure!(!failures.is_empty(), "neither mvn nor gradle is on PATH");
        let cause = failures.join("; ");
        let _ = home::write(memo, cause.as_bytes());
        Err(anyhow!(cause))
    }

    /// Commands that each leave the jar in a scratch folder of their own.
    fn resolvers(
        &self,
        gradle: &GradleCommand,
        root: &Path,
    ) -> Result<Vec<(&str, Command, tempfile::TempDir)>> {
        let mut resolvers = Vec::new();
        if let Some(mvn) = subprocess::on_path("mvn") {
            let (mut command, scratch) = (Command::new(mvn), scratch_folder()?);
            command
                .current_dir(&scratch)
                .args(["--batch-mode", "dependency:copy"]);
            command.arg(format!("-Dartifact={}", self.coordinates()));
            command.arg(format!("-DoutputDirectory={}", scratch.path().display()));
            resolvers.push(("Maven", command, scratch));
        }
        let given = gradle
            .executable
            .as_ref()
            .filter(|path| path.components().count() > 1);
        let executable = (given
            .and_then(|path| paths::canonical(&subprocess::executable(path)?).ok()))
        .or_else(|| subprocess::on_path("gradle"))
        .or_else(|| subprocess::executable(&root.join("gradlew")));
        if let Some(executable) = executable {
            let (mut command, scratch) = (Command::new(executable), scratch_folder()?);
            let script = include_str!("../../init-scripts/resolve.gradle");
            fs::write(scratch.path().join("settings.gradle"), "")?;
            fs::write(scratch.path().join("build.gradle"), script)?;
            command
                .current_dir(&scratch)
                .env_remove(super::run::VARIABLE);
            command
                .args(["--no-daemon", "fetch", "-g"])
                .arg(gradle.home()?.path());
            command.arg(format!("-Partifact={}", self.coordinates()));
            resolvers.push(("Gradle", command, scratch));
        }
        Ok(resolvers)
    }
}

/// Gradle names a project after its folder, and refuses a name that starts with a dot.
fn scratch_folder() -> std::io::Result<tempfile::TempDir> {
    tempfile::TempDir::with_prefix("gprof-fetch-")
}

//! Starting and stopping async-profiler in another JVM.

use super::Jvm;
use super::answer::one_line;
use super::asprof::Parameters;
use super::attach::utf8;
use crate::platform::process::{JVM_LIBRARY, OsProcess};
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::path::{Path, PathBuf};

const NAMES: [&str; 2] = ["asyncProfiler", "async-profiler"];

#[derive(Debug, thiserror::Error)]
#[error("someone else's async-profiler is recording JVM {0}, and is left alone")]
pub struct Busy(u32);

/// The library was loaded, and would not do as asked.
#[derive(Debug, thiserror::Error)]
#[error("async-profiler says: {0}")]
pub struct Rejected(String);

/// The copy that this JVM has loaded. A second one beside it can crash the JVM.
pub fn loaded_in(process: OsProcess) -> Result<Option<PathBuf>> {
    let names = [NAMES[0], NAMES[1], JVM_LIBRARY];
    copy_among(process.libraries(&names).collect())
        .with_context(|| format!("the libraries of JVM {} can't be listed", process.pid))
}

/// `None` for a list without the JVM's own library, which says nothing about the others.
fn copy_among(libraries: Vec<PathBuf>) -> Option<Option<PathBuf>> {
    let is_jvm = |path: &PathBuf| {
        (path.file_name()).is_some_and(|name| name.to_string_lossy().contains(JVM_LIBRARY))
    };
    let (jvms, copies): (Vec<_>, Vec<_>) = libraries.into_iter().partition(is_jvm);
    (!jvms.is_empty()).then(|| copies.into_iter().next())
}

pub(super) fn copies_in(process: OsProcess) -> impl Iterator<Item = PathBuf> {
    process.libraries(&NAMES)
}

/// Records to `file`, which is also finished if the JVM exits. Returns the parameters in use.
pub fn start(
    jvm: &Jvm,
    library: &Path,
    parameters: &Parameters,
    file: &Path,
) -> Result<Parameters> {
    // jfropts leaves out properties, JVM arguments and library paths. Finished chunks survive a
    // killed JVM, and none can be shorter. The user's own options come last, so they win.
    let options = format!(
        "start,jfr,jfropts=7,chunktime=5s,file={}",
        option_value(file)?
    );
    let options = format!("{options},{}", parameters.agent_options());
    fs::write(file.with_extension("library"), utf8(library)?)?;
    match (
        execute(jvm, library, &options, file),
        parameters.with_itimer(),
    ) {
        (Ok(()), _) => Ok(parameters.clone()),
        // A library that has `ctimer` rejects the second try for the first one's reason.
        (Err(error), Some(older)) if error.is::<Rejected>() => start(jvm, library, &older, file),
        (Err(error), _) => Err(error),
    }
}

/// Leaves the profiler alone unless it still writes `file`: it may be someone else's by now.
pub fn stop(jvm: &Jvm, file: &Path) -> Result<()> {
    if !jvm.process.has_open(file) {
        return Ok(());
    }
    // If the JVM has loaded a second copy since, that one is not ours to stop.
    let library = match fs::read_to_string(file.with_extension("library")) {
        Ok(started_with) => Some(started_with.into()),
        Err(_) => loaded_in(jvm.process)?,
    };
    library.map_or(Ok(()), |library| execute(jvm, &library, "stop", file))
}

/// A daemon's own stdout goes nowhere, so errors are read from a log beside `file`.
fn execute(jvm: &Jvm, library: &Path, options: &str, file: &Path) -> Result<()> {
    let log = file.with_extension("log");
    let code = jvm.load_library(
        library,
        &format!("{options},quiet,log={}", option_value(&log)?),
    )?;
    if code == 0 {
        return Ok(());
    }
    let log = fs::read_to_string(log).unwrap_or_default();
    match log
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("[ERROR] "))
    {
        Some("Profiler already started") => {
            bail!(Busy(jvm.process.pid))
        }
        Some(error) => bail!(Rejected(one_line(error))),
        None => bail!("async-profiler failed with code {code}"),
    }
}

fn option_value(path: &Path) -> Result<&str> {
    let text = utf8(path)?;
    ensure!(
        !text.contains([',', '%']),
        "async-profiler can't write to {text}"
    );
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_listing_is_not_taken_for_no_profiler() {
        let [jvm, profiler] = [JVM_LIBRARY, "libasyncProfiler.dylib"].map(PathBuf::from);
        assert_eq!(copy_among(vec![]), None);
        assert_eq!(copy_among(vec![jvm.clone()]), Some(None));
        assert_eq!(
            copy_among(vec![jvm, profiler.clone()]),
            Some(Some(profiler))
        );
    }
}

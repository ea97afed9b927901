//! Reaching a JVM that has no attach socket. The daemon's agent runs diagnostic commands from
//! inside, and any other JVM gets them from its own JDK's `jcmd`.

use super::answer::{NoAnswer, one_line};
use crate::platform::process::{JVM_LIBRARY, OsProcess};
use crate::platform::{paths, subprocess};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

/// Tells gprof's `jcmd` from the JVMs of a build.
pub const MARK: &str = "-J-Dgprof.jcmd";

/// Runs a command and returns its output, or `None` if that has not come within the limit.
pub type Agent = fn(&str, Duration) -> Result<Option<String>>;

static AGENT: OnceLock<(OsProcess, Agent)> = OnceLock::new();

/// From now on, this JVM is sent its commands through `agent`.
pub fn use_agent(process: OsProcess, agent: Agent) {
    let _ = AGENT.set((process, agent));
}

pub(super) fn agent_in(process: OsProcess) -> Option<Agent> {
    let known = AGENT.get().filter(|(known, _)| *known == process);
    known.map(|&(_, agent)| agent)
}

/// Carries out a request of the attach protocol, and returns its output.
pub(super) fn send(
    process: OsProcess,
    request: &str,
    arguments: &[&str],
    limit: Duration,
) -> Result<String> {
    let command = command_for(request, arguments)?;
    if let Some(agent) = agent_in(process) {
        return agent(&command, limit)?.context(NoAnswer(process.pid));
    }
    ensure!(
        command.is_ascii(),
        "jcmd takes only ASCII paths, and this volume has no short names; set GPROF_RUNTIME_FOLDER to such a path"
    );
    let tool = process
        .library(JVM_LIBRARY)
        .and_then(|library| tool_near(&library));
    let mut jcmd = Command::new(tool.context("its Java has no jcmd; run it on a JDK")?);
    for variable in ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        jcmd.env_remove(variable);
    }
    jcmd.args([
        MARK,
        "-J-XX:TieredStopAtLevel=1",
        "-J-XX:+UseSerialGC",
        "-J-XX:-UsePerfData",
    ]);
    jcmd.arg(process.pid.to_string()).arg(command);
    let (status, output) = subprocess::run(&mut jcmd, limit).context(NoAnswer(process.pid))?;
    // The first line repeats the process's id, and a failure is followed by jcmd's own stack.
    let output = output.split_once('\n').map_or("", |(_, rest)| rest);
    ensure!(
        status.success(),
        "jcmd failed: {}",
        one_line(output.split("\tat ").next().unwrap_or_default())
    );
    Ok(output.to_owned())
}

fn command_for(request: &str, arguments: &[&str]) -> Result<String> {
    Ok(match (request, arguments) {
        ("jcmd", &[command]) => command.into(),
        ("properties", []) => "VM.system_properties".into(),
        ("threaddump", []) => "Thread.print".into(),
        ("load", &["instrument", _, jar]) => {
            format!(
                "JVMTI.agent_load \"{}\"",
                paths::for_jcmd(Path::new(jar)).display()
            )
        }
        _ => bail!("jcmd has no command for `{request}`"),
    })
}

/// The JVM is in `bin/server`, or in Java 8 in `jre/bin/server`.
fn tool_near(library: &Path) -> Option<PathBuf> {
    let home = library.ancestors().nth(3)?;
    let outer = home.parent().filter(|_| home.ends_with("jre"));
    let in_home = |home: &Path| subprocess::executable(&home.join("bin").join("jcmd"));
    in_home(home).or_else(|| in_home(outer?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_java_agent_can_be_loaded_and_a_native_one_cannot() {
        let load = |arguments: [&str; 3]| command_for("load", &arguments).ok();
        let expected = "JVMTI.agent_load \"a b.jar\"";
        assert_eq!(load(["instrument", "false", "a b.jar"]).unwrap(), expected);
        assert_eq!(load(["libasyncProfiler.so", "true", "start"]), None);
    }
}

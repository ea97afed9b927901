//! HotSpot's attach protocol, spoken by jattach or by ourselves.
//!
//! A JVM opens its attach socket on SIGQUIT. That signal kills any other process, and a JVM that
//! is still starting, so it is sent only after the checks here, whoever sends it.

use super::answer::{NoAnswer, one_line};
use super::jcmd;
use super::perf_data::PerfData;
use crate::platform::attach;
use crate::platform::process::OsProcess;
use crate::platform::subprocess;
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const ANSWER_LIMIT: Duration = Duration::from_secs(12);
const MAX_ARGUMENT_BYTES: usize = 1024;

/// A JVM of this user that can be sent commands.
#[derive(Clone, Debug)]
pub struct Jvm {
    pub process: OsProcess,
    jattach: Option<PathBuf>,
}

impl Jvm {
    /// Fails unless it is safe to attach. Without a configured `jattach`, one on PATH makes the
    /// first contact; after that, starting it would only take time.
    pub fn new(process: OsProcess, jattach: Option<&Path>) -> Result<Self> {
        let pid = process.pid;
        ensure!(process.is_alive(), "process {pid} has exited");
        ensure!(
            process.is_ours(),
            "process {pid} is another user's; run gprof as that user"
        );
        ensure!(
            process.shares_tmp(),
            "process {pid} is in a container or sandbox; run gprof there"
        );
        let has_agent = jcmd::agent_in(process).is_some();
        ensure!(has_agent || process.is_jvm(), "process {pid} is not a JVM");
        let mut jvm = Self {
            process,
            jattach: None,
        };
        let is_listening = jvm.check()?;
        jvm.jattach = (jattach.map(Path::to_owned))
            .or_else(|| (!is_listening).then(|| subprocess::on_path("jattach"))?)
            .filter(|_| !attach::NEEDS_JCMD);
        Ok(jvm)
    }

    /// Whether a starting JVM has come far enough to be attached to. `None` if it shares no counters.
    pub fn has_started(process: OsProcess) -> Option<bool> {
        let counters = PerfData::of(process)?.read();
        Some(counters.is_some_and(|counters| counters.has_started()))
    }

    /// Returns whether it listens already, so that no signal is needed.
    fn check(&self) -> Result<bool> {
        let (process, pid) = (self.process, self.process.pid);
        ensure!(process.is_alive(), "process {pid} has exited");
        if jcmd::agent_in(process).is_some() || attach::is_listening(process)? {
            return Ok(true);
        }
        ensure!(
            process.library("j9vm").is_none(),
            "JVM {pid} is OpenJ9; gprof attaches to HotSpot only"
        );
        let counters = PerfData::of(process).and_then(|data| data.read());
        let allowed = match &counters {
            Some(counters) => counters.allows_attach(),
            None => !(process
                .command_line()
                .iter()
                .chain(&process.options_from_environment()))
            .any(|option| option.contains("-XX:+DisableAttachMechanism")),
        };
        ensure!(
            allowed,
            "attach is disabled in JVM {pid}; remove -XX:+DisableAttachMechanism"
        );
        // Where signal handlers can't be seen, the JVM's own counters have to vouch for it.
        let by_counters =
            counters.is_some_and(|it| it.has_started() && !it.options().contains("-Xrs"));
        ensure!(
            Self::has_started(process) != Some(false)
                && process.handles_quit().unwrap_or(by_counters),
            "JVM {pid} is not ready to be attached to"
        );
        Ok(false)
    }

    /// Loads a native agent, or calls a loaded one again. Returns its result code.
    pub fn load_library(&self, library: &Path, options: &str) -> Result<i32> {
        self.load([utf8(library)?, "true", options])
    }

    pub fn load_java_agent(&self, jar: &Path) -> Result<()> {
        let code = self.load(["instrument", "false", utf8(jar)?])?;
        ensure!(
            code == 0,
            "JVM {} refused the agent with code {code}",
            self.process.pid
        );
        Ok(())
    }

    /// A JVM that refuses to load an agent still replies with status 0, and a message for the code.
    fn load(&self, arguments: [&str; 3]) -> Result<i32> {
        let answer = self.send("load", &arguments)?;
        let code = answer.trim().trim_start_matches("return code: ").parse();
        code.or_else(|_| bail!("JVM {} answered: {}", self.process.pid, one_line(&answer)))
    }

    pub fn jcmd(&self, command: &str) -> Result<String> {
        self.send("jcmd", &[command])
    }

    /// The entries of its class path and module path.
    pub fn class_path(&self) -> Result<Vec<PathBuf>> {
        let properties = self.send("properties", &[])?;
        let paths = properties.lines().filter_map(|line| {
            let (name, value) = line.split_once('=')?;
            ["java.class.path", "jdk.module.path"]
                .contains(&name)
                .then(|| unescape(value))
        });
        let entries = paths.flat_map(|path| std::env::split_paths(&path).collect::<Vec<_>>());
        Ok(entries.filter(|entry| entry.is_absolute()).collect())
    }

    /// Then a command reaches it without a signal.
    pub fn is_listening(&self) -> bool {
        attach::is_listening(self.process).unwrap_or(false)
    }

    /// The JVM pauses briefly for this.
    pub fn thread_dump(&self) -> Result<String> {
        self.send("threaddump", &[])
    }

    /// The whole names of its Java threads.
    pub fn thread_names(&self) -> Result<Vec<String>> {
        let dump = self.thread_dump()?;
        let threads = super::thread_dump::threads(&dump).into_iter();
        Ok(threads.map(|thread| thread.name.into()).collect())
    }

    fn send(&self, command: &str, arguments: &[&str]) -> Result<String> {
        let pid = self.process.pid;
        let fits =
            |argument: &&str| argument.len() < MAX_ARGUMENT_BYTES && !argument.contains('\0');
        ensure!(
            arguments.iter().all(fits),
            "a JVM takes no option or path over 1,023 bytes"
        );
        let listening = self.check()?;
        // Arguments and replies can hold the JVM's properties, so neither is logged.
        tracing::debug!(
            pid,
            command,
            listening,
            jattach = self.jattach.is_some(),
            "attaching"
        );
        if attach::NEEDS_JCMD {
            return jcmd::send(self.process, command, arguments, ANSWER_LIMIT);
        }
        let reply = match &self.jattach {
            Some(jattach) => self.through_jattach(jattach, command, arguments)?,
            None => self.through_socket(listening, command, arguments)?,
        };
        ensure!(!reply.is_empty(), "JVM {pid} exited without answering");
        let (status, body) = reply.split_once('\n').unwrap_or((&reply, ""));
        ensure!(
            status.trim() == "0",
            "JVM {pid} answered: {}",
            one_line(&reply)
        );
        Ok(body.to_owned())
    }

    fn through_jattach(&self, jattach: &Path, command: &str, arguments: &[&str]) -> Result<String> {
        let mut jattach = Command::new(jattach);
        jattach
            .arg(self.process.pid.to_string())
            .arg(command)
            .args(arguments);
        let (_, output) =
            subprocess::run(&mut jattach, ANSWER_LIMIT).context(NoAnswer(self.process.pid))?;
        // Its exit code is 0 for some refusals, so the JVM's own reply decides.
        match output.split_once("code = ") {
            Some((_, reply)) => Ok(reply.to_owned()),
            None => bail!("jattach failed: {}", one_line(&output)),
        }
    }

    fn through_socket(&self, listening: bool, command: &str, arguments: &[&str]) -> Result<String> {
        if !listening {
            attach::ask_to_listen(self.process)?;
            ensure!(
                self.check()?,
                "JVM {} did not open its attach socket",
                self.process.pid
            );
        }
        let mut request = format!("1\0{command}\0");
        for index in 0..3 {
            request.extend([arguments.get(index).unwrap_or(&""), "\0"]);
        }
        attach::exchange(self.process, &request, ANSWER_LIMIT).context(NoAnswer(self.process.pid))
    }
}

/// Reads a value that `java.util.Properties` wrote.
fn unescape(value: &str) -> String {
    let (mut units, mut characters) = (Vec::new(), value.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('u') => {
                let digits: String = characters.by_ref().take(4).collect();
                units.extend(u16::from_str_radix(&digits, 16));
            }
            escaped => units.extend(&*escaped.unwrap_or(character).encode_utf16(&mut [0; 2])),
        }
    }
    String::from_utf16_lossy(&units)
}

pub(super) fn utf8(path: &Path) -> Result<&str> {
    path.to_str()
        .with_context(|| format!("{} is not UTF-8", path.display()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_class_path_is_read_as_java_wrote_it() {
        let written = r"/gr\u00F6\u00DFer/a.jar\:/\uD83D\uDE00 b\\c\=";
        assert_eq!(super::unescape(written), r"/größer/a.jar:/😀 b\c=");
    }
}

//! Has the agent that started this hook run diagnostic commands in its own JVM.

use super::{protocol, runtime};
use crate::jvm::jcmd;
use crate::platform::process::OsProcess;
use crate::platform::{attach, wait_until};
use anyhow::Result;
use std::time::Duration;

/// Lets the daemon record itself, on a system where gprof can't attach to it.
pub fn use_where_needed(daemon: OsProcess) {
    if attach::NEEDS_JCMD {
        jcmd::use_agent(daemon, ask);
    }
}

/// The output comes in a file, since the hook's input may bring the build's end at any time.
fn ask(command: &str, limit: Duration) -> Result<Option<String>> {
    let file =
        tempfile::NamedTempFile::with_prefix_in("answer-", runtime::folder()?)?.into_temp_path();
    protocol::send(format_args!("jcmd {}|{command}", file.display()));
    let (daemon, mut output) = (OsProcess::parent(), None);
    wait_until(limit, || {
        let written = std::fs::read_to_string(&file).unwrap_or_default();
        output = written.strip_suffix('\0').map(str::to_owned);
        output.is_some() || !daemon.is_some_and(OsProcess::is_alive)
    });
    Ok(output)
}

//! The trigger inside the IDE: installing the Java agent, and passing on what it sees.

use super::client::{Activity, JoinRequest, SyncConnection};
use super::{ide, projects};
use crate::capture::gradle_command::GradleCommand;
use crate::capture::home::{self, GradleHome};
use crate::capture::protocol::{self, Request};
use crate::capture::{AGENT_JAR, own_binary};
use crate::config::{self, ide::IdeRule, ide::Marks};
use crate::model::details::Trigger;
use crate::platform::process::OsProcess;
use crate::platform::{files, signals};
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::fs;
use std::path::{Path, PathBuf};

/// Nothing in gprof ever deletes this folder: an IDE whose `-javaagent` is missing won't start.
fn folder() -> Result<PathBuf> {
    config::data_folder().context("set HOME, so that the agent has a lasting place")
}

/// Installs the agent and the files that it reads, and returns the jar's path.
pub fn install(gradle_home: &GradleHome, rules: &[IdeRule], asm: Option<&Path>) -> Result<PathBuf> {
    let folder = folder()?;
    home::write(&folder.join("rules.tsv"), rules_table(rules).as_bytes())?;
    home::link(&own_binary()?, &folder.join("binary"))?;
    home::link(gradle_home.path(), &folder.join("gradle-home"))?;
    if let Some(asm) = asm {
        home::write(&folder.join("asm.jar"), &fs::read(asm)?)?;
    }
    let jar = folder.join("gprof-agent.jar");
    if !fs::read(&jar).is_ok_and(|found| found == AGENT_JAR) {
        home::write(&jar, AGENT_JAR)?;
    }
    crate::capture::profiler::trusted(&jar, false)
}

/// The rules as the agent's `Rules` reads them.
fn rules_table(rules: &[IdeRule]) -> String {
    let row = |cells: &[&str]| {
        cells
            .iter()
            .map(|cell| cell.replace(char::is_control, " "))
            .collect::<Vec<_>>()
            .join("\t")
            + "\n"
    };
    let mut table = String::new();
    for pattern in ide::thread_patterns(rules.iter()) {
        table += &row(&[
            "thread",
            if pattern.shared { "possible" } else { "sync" },
            &pattern.text,
            pattern.regex(),
        ]);
    }
    for rule in rules.iter().flat_map(|rule| &rule.methods) {
        let marks = match rule.marks {
            Marks::Sync => "sync",
            Marks::Continuation => "continuation",
            Marks::Start => "start",
            Marks::End => "end",
        };
        table += &row(&[
            "method",
            marks,
            &rule.class,
            &rule.method,
            &rule.project.join(" "),
            &rule.only_if.join(" "),
        ]);
    }
    table
}

/// The files in which installed IDEs look for custom JVM options, newest product first.
pub fn options_files() -> Vec<PathBuf> {
    let named = ["IDEA_VM_OPTIONS", "STUDIO_VM_OPTIONS"]
        .iter()
        .filter_map(std::env::var_os)
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    let xdg = config::user_file().and_then(|file| Some(file.parent()?.parent()?.to_owned()));
    let (base, suffix) = crate::platform::folders::ide_settings(xdg);
    let vendors = base
        .iter()
        .flat_map(|base| ["JetBrains", "Google"].map(|vendor| base.join(vendor)));
    let file_of = |product: fs::DirEntry| {
        let name = product.file_name().into_string().ok()?;
        let starts = [
            ("IntelliJIdea", "idea"),
            ("IdeaIC", "idea"),
            ("AndroidStudio", "studio"),
        ];
        let (_, stem) = starts.iter().find(|(start, _)| name.starts_with(start))?;
        Some(product.path().join(format!("{stem}{suffix}")))
    };
    let mut found: Vec<_> = vendors
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
        .filter_map(file_of)
        .collect();
    found.sort_by(|a, b| b.cmp(a));
    named.chain(found).collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TriggerEvent {
    /// The agent's own folder.
    folder: PathBuf,
    marks: String,
    cause: String,
    from_thread: bool,
    path: Option<PathBuf>,
    name: String,
    start_ms: i64,
}

/// `gprof hook trigger`: holds a sync open until the agent that started this process reports its end.
pub fn relay_trigger() {
    signals::detach_from_terminal();
    let connection = join().inspect_err(|error| tracing::info!("no sync is recorded: {error:#}"));
    let connection = connection.ok().flatten();
    protocol::end_reply();
    if let Some(connection) = connection
        && let Ok(Some(serde::de::IgnoredAny)) = protocol::receive()
    {
        connection.leave();
    }
}

fn join() -> Result<Option<SyncConnection>> {
    let Request::<TriggerEvent>::Own(seen) = protocol::receive_request()? else {
        let home = GradleHome::new(files::follow_pointer(&folder()?.join("gradle-home")));
        install(&home, &projects::rules_for(&home)?, None)?;
        bail!("the IDE holds another version's agent until it is restarted");
    };
    let ide = OsProcess::parent().context("the IDE has exited")?;
    // A desktop session may lack the GRADLE_USER_HOME of the shell that ran `gprof agent`.
    let homes = [
        GradleCommand::default().home()?,
        GradleHome::new(files::follow_pointer(&seen.folder.join("gradle-home"))),
    ];
    let mut enabled: Vec<_> = homes
        .iter()
        .flat_map(GradleHome::enabled_projects)
        .collect();
    enabled.sort();
    enabled.dedup();
    let project_root = match &seen.path {
        Some(path) => projects::by_path(&enabled, path).context("the project is not enabled")?,
        None => projects::by_name(&enabled, &seen.name)?,
    };
    let join = JoinRequest {
        trigger: if seen.from_thread {
            Trigger::AgentThread
        } else {
            Trigger::Agent
        },
        activity: match seen.marks.as_str() {
            "continuation" => Activity::Continuation,
            "possible" => Activity::PossibleSync,
            _ => Activity::Sync,
        },
        cause: seen.cause,
        project_root,
        start_ms: seen.start_ms,
        label: None,
    };
    SyncConnection::join(ide, &join)
}

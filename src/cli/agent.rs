use super::gradle_home::GradleHomeOption;
use super::output::{self, note, with_progress};
use crate::capture::artifact::ASM;
use crate::capture::sync::{self, agent, ide::Finder};
use crate::config::Config;
use crate::jvm::Jvm;
use crate::platform::process::OsProcess;
use anyhow::{Context, Result, ensure};
use std::process::ExitCode;

/// Install the Java agent that times an IDE's syncs exactly, and print its -javaagent line
///
/// The jar stays where it is put, also after `gprof disable`: an IDE does not start without it.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gprof agent\n  gprof agent --attach")]
pub struct Args {
    /// Also load it into this running IDE or, without a PID, into each one found
    #[arg(long, value_name = "PID", num_args = 0..)]
    attach: Option<Vec<u32>>,
    #[command(flatten)]
    home: GradleHomeOption,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let gradle = self.home.gradle();
        let home = gradle.home()?;
        let rules = sync::rules_for(&home)?;
        let asm = with_progress("Fetching ASM", || ASM.obtain(&gradle, home.path())).inspect_err(|error| {
            note(format_args!("ASM can't be fetched ({error:#}), so the agent polls thread names and hooks no method"));
        });
        let jar = agent::install(&home, &rules, asm.ok().as_deref())?;
        output::write_bytes(None, |out| {
            Ok(writeln!(out, "-javaagent:{}", jar.display())?)
        })?;
        if home.enabled_projects().is_empty() {
            note("it records syncs of enabled projects only; run `gprof enable` in one");
        }
        let Some(pids) = self.attach else {
            note("add that line to the IDE's JVM options, and restart the IDE:");
            agent::options_files()
                .iter()
                .for_each(|file| note(format_args!("  {}", file.display())));
            note(
                "  IntelliJ IDEA, Android Studio: Help > Edit Custom VM Options opens the .vmoptions file",
            );
            note("  Eclipse: eclipse.ini, after -vmargs; VS Code: the setting java.jdt.ls.vmargs");
            return Ok(ExitCode::SUCCESS);
        };
        let find =
            |&pid: &u32| OsProcess::find(pid).with_context(|| format!("there is no process {pid}"));
        let mut ides = pids.iter().map(find).collect::<Result<Vec<_>>>()?;
        if ides.is_empty() {
            let found = Finder::default().new_ides(&rules);
            ides.extend(
                found
                    .iter()
                    .map(|ide| ide.process)
                    .filter(|ide| ide.is_ours()),
            );
        }
        ensure!(
            !ides.is_empty(),
            "no running IDE was found; give its PID, or add an [[ide]] rule to gprof.toml"
        );
        for ide in ides {
            Jvm::new(ide, Config::load(home.path())?.jattach_location.as_deref())?
                .load_java_agent(&jar)?;
            note(format_args!("loaded into PID {}, until it exits", ide.pid));
        }
        Ok(ExitCode::SUCCESS)
    }
}

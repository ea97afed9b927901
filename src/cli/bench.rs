use super::output::{self, PageFormat, note, with_progress};
use super::wrapped::{Wrapped, argument_for};
use super::{ci, exit, profiles};
use crate::analysis::attribute::Attribution;
use crate::analysis::bench::{Benchmark, has_settled};
use crate::analysis::measured::Measured;
use crate::capture::bench::{Attempt, Bench};
use crate::report::{self, terminal::duration};
use crate::store::{Build, Folder};
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;
use std::process::ExitCode;

const MOST_WARM_UPS: usize = 15;
/// After this many failed runs, more are unlikely to go better.
const MOST_FAILURES: usize = 3;

/// Time a build several times over, for `gprof diff` to compare
///
/// Warms the daemon until times settle, then measures. The runs are kept under their label.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gprof bench --label main -- ./gradlew assemble
  gprof bench --runs 5 --prepare './gradlew clean' -- ./gradlew assemble
  gprof bench --cold -- ./gradlew help")]
pub struct Args {
    /// How many runs to measure
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=200))]
    runs: u16,
    /// How many runs to discard first [default: until times settle, at most 15; 1 with --cold]
    #[arg(long, value_name = "N", alias = "warmups")]
    warm_ups: Option<u16>,
    /// A line of shell to run before each run, untimed
    #[arg(long, value_name = "SHELL")]
    prepare: Option<String>,
    /// Give each run a new daemon, and stop it afterwards; other daemons are left alone
    #[arg(long)]
    cold: bool,
    /// Show the command's output, on stderr
    #[arg(long)]
    show_output: bool,
    #[arg(long, value_enum, default_value_t)]
    format: PageFormat,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    wrapped: Wrapped,
}

/// What has been measured so far.
#[derive(Default)]
struct Progress {
    label: String,
    warm_ups_ms: Vec<u64>,
    runs: Vec<Vec<(Folder, Build)>>,
    failed: usize,
    warnings: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (config, rules) = (self.wrapped.config()?, profiles::rules()?);
        self.wrapped.prepare()?;
        let mut bench = Bench::new(self.cold, self.show_output)?;
        let mut progress = Progress::default();
        let ended = (self.warm_up(&mut bench, &mut progress))
            .and_then(|()| self.measure(&mut bench, &mut progress));
        let code = bench
            .interrupted()
            .unwrap_or(u8::from(ended.is_err() || progress.failed > 0));
        if let Err(error) = ended {
            note(format_args!("error: {error:#}"));
        }
        let Some((folder, _)) = progress.runs.first().and_then(|run| run.first()) else {
            return Ok(ExitCode::from(code));
        };
        let measure = |builds: &Vec<(Folder, Build)>| {
            let mut run = Measured::default();
            for (_, build) in builds {
                run.add(
                    &Attribution::new(&build.load(&config.project_root)),
                    &rules,
                    None,
                );
            }
            run
        };
        let runs: Vec<_> = with_progress("Reading the recordings", || {
            progress.runs.iter().map(measure).collect()
        });
        let argument = argument_for(folder, &progress.label, folder.path());
        let mut result =
            Benchmark::new(progress.label, progress.warm_ups_ms, &runs, progress.failed);
        result.warnings.extend(progress.warnings);
        let page = || report::bench::page(&result);
        ci::summarise(|out| page().write_markdown(out))
            .unwrap_or_else(|error| note(format_args!("{error:#}")));
        let written = output::write_page(self.output.as_deref(), self.format, &result, page);
        exit::ignoring_closed_pipe(written)?;
        note(format_args!(
            "compare another benchmark with this one: gprof diff {argument} OTHER"
        ));
        let is_damaged = runs.iter().any(|run| !run.damage.is_empty());
        Ok(ExitCode::from(code.max(is_damaged.into())))
    }

    fn warm_up(&self, bench: &mut Bench, progress: &mut Progress) -> Result<()> {
        // One run fills the caches on disk, and a cold daemon has nothing more to learn.
        let fixed = self.warm_ups.map(usize::from).or(self.cold.then_some(1));
        let times = &mut progress.warm_ups_ms;
        while fixed.map_or(!has_settled(times), |count| times.len() < count) {
            if fixed.is_none() && times.len() == MOST_WARM_UPS {
                progress.warnings.push(format!("Times were still falling after {MOST_WARM_UPS} warm-ups. Ask for more with --warm-ups."));
                break;
            }
            let name = format!("warm-up {}", times.len() + 1);
            let mut attempt = self.attempt(bench, &name)?;
            bench.mark(&mut attempt.recorded.builds, None, true)?;
            ensure!(attempt.code == 0, "{name} failed, so nothing was measured");
            times.push(attempt.wall_ms());
        }
        Ok(())
    }

    fn measure(&self, bench: &mut Bench, progress: &mut Progress) -> Result<()> {
        for number in 1..=self.runs {
            let mut attempt = self.attempt(bench, &format!("run {number} of {}", self.runs))?;
            let default = || format!("bench-{}", bench.id().unwrap_or(0));
            progress.label = self.wrapped.label.clone().unwrap_or_else(default);
            // A run that lost one of its builds would look quick.
            let is_good = attempt.code == 0 && attempt.recorded.warnings.is_empty();
            let label = is_good.then_some(progress.label.as_str());
            bench.mark(&mut attempt.recorded.builds, label, false)?;
            match is_good {
                true => progress.runs.push(attempt.recorded.builds),
                false => progress.failed += 1,
            }
            ensure!(
                progress.failed < MOST_FAILURES,
                "{MOST_FAILURES} runs failed, so the rest are not tried"
            );
        }
        Ok(())
    }

    /// Prepares and runs once, and says how it went. A run that succeeded has a recording.
    fn attempt(&self, bench: &mut Bench, name: &str) -> Result<Attempt> {
        let go_on = |bench: &Bench| match bench.interrupted() {
            Some(_) => bail!("interrupted at {name}"),
            None => Ok(()),
        };
        go_on(bench)?;
        if let Some(line) = &self.prepare {
            let Attempt { code, output, .. } =
                self.waiting(&format!("preparing {name}"), || bench.prepare(line))?;
            go_on(bench)?;
            ensure!(
                code == 0,
                "--prepare exited with {code} before {name}\n{output}"
            );
        }
        let attempt = self.waiting(name, || bench.attempt(self.wrapped.command()))?;
        attempt.recorded.warnings.iter().for_each(note);
        match (attempt.code, &attempt.output) {
            (0, output) if attempt.recorded.builds.is_empty() => {
                bail!(
                    "{name} recorded no build: {}\n{output}",
                    self.wrapped.why_no_build(&attempt.recorded)
                )
            }
            (0, _) => note(format_args!(
                "{name}: {}",
                duration(attempt.wall_ms() as f64)
            )),
            (code, output) => {
                go_on(bench)?;
                note(format_args!("{name} exited with {code}\n{output}"));
            }
        }
        Ok(attempt)
    }

    /// A spinner would overwrite the command's own output.
    fn waiting<T>(&self, message: &str, work: impl FnOnce() -> T) -> T {
        match self.show_output {
            true => work(),
            false => with_progress(message, work),
        }
    }
}

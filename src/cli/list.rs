use super::{destination, output};
use crate::config::Config;
use crate::report::list;
use crate::store::{Folder, Name};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// List the recorded builds and syncs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gprof list --format json")]
pub struct Args {
    /// A folder of profiles [default: this project's]
    folder: Option<PathBuf>,
    #[command(flatten)]
    destination: destination::Flags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self.destination.check()?;
        let folder = match &self.folder {
            Some(path) if path.is_dir() => Folder::at(path),
            Some(path) => anyhow::bail!("{} is not a folder", path.display()),
            None => Folder::new(Config::here()?.profiler_output_location),
        };
        let mut warnings = Vec::new();
        let builds = folder.builds(&mut warnings)?;
        let orphans = folder.orphans(&builds);
        let listed = builds.iter().map(|build| list::Entry {
            build: build.number,
            kind: build.kind(),
            outcome: build.outcome(),
            wall_ms: build.lost_details().is_none().then(|| build.wall_ms()),
            damage: build.visible_damage(&orphans),
            started: build
                .span_ms()
                .and_then(|(start, _)| jiff::Timestamp::from_millisecond(start).ok()),
            label: build.label().map(str::to_owned),
            tasks: build.details().tasks.clone(),
            backend: build.details().backend,
            size_bytes: build.size_bytes(),
            processes: build
                .recordings
                .iter()
                .map(|one| list::ProcessEntry {
                    role: one.name.role,
                    pid: one.details.pid,
                    samples: one.details.samples,
                })
                .collect(),
        });
        let listing = list::Listing {
            builds: listed.collect(),
        };
        // The warnings already name a file that is there but unreadable.
        let is_unlisted = |name: &Name| {
            builds.iter().all(|build| build.number != name.number)
                && !folder.file(*name, "details").exists()
        };
        let unlisted = orphans.iter().filter(|(name, _)| is_unlisted(name));
        (warnings.iter().chain(unlisted.map(|(_, why)| why)))
            .chain(listing.builds.iter().flat_map(|entry| &entry.damage))
            .for_each(output::note);
        if listing.builds.is_empty() {
            let folder = folder.path().display();
            output::note(format_args!(
                "{folder} holds no build; record one with `gprof run -- ./gradlew TASK`"
            ));
        }
        destination.write(&listing, || list::page(&listing))?;
        Ok(ExitCode::SUCCESS)
    }
}

use super::output;
use crate::formats::{self, ReadOptions, collapsed};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// Convert a profile to another format
#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let reading = formats::read(&self.file, ReadOptions::default())?;
        reading.warnings.iter().for_each(output::note);
        let profile = reading.profile;
        for kind in profile.kinds() {
            output::note(format!(
                "{kind} {} {:?}",
                profile.count(kind),
                profile.measure(kind)
            ));
        }
        if let Some(kind) = profile.default_kind() {
            output::write_bytes(None, |out| Ok(collapsed::write(out, &profile, kind)?))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

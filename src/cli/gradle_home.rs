//! The `-g` option of the commands that install or look at the init script.

use crate::capture::gradle_command::GradleCommand;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct GradleHomeOption {
    /// The Gradle user home [default: $GRADLE_USER_HOME or ~/.gradle]
    #[arg(short = 'g', long, value_name = "FOLDER")]
    gradle_user_home: Option<PathBuf>,
}

impl GradleHomeOption {
    pub fn gradle(self) -> GradleCommand {
        GradleCommand::with_home(self.gradle_user_home)
    }
}

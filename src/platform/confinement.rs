//! Starting a program that can write only in some folders, with all that it starts.

#[cfg(target_os = "linux")]
mod linux;

use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Confinement {
    /// Beside the temporary folders and devices, which programs can't do without.
    pub writable: Vec<PathBuf>,
    /// Folders that are to stay as they are even if they lie in a temporary folder.
    pub protected: Vec<PathBuf>,
}

#[cfg(not(target_os = "linux"))]
impl Confinement {
    pub fn is_available() -> bool {
        false
    }

    pub fn exposed(&self) -> Option<PathBuf> {
        None
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }
}

/// Starts the command, confined if that is asked for.
pub fn spawn(command: &mut Command, confinement: Option<&Confinement>) -> io::Result<Child> {
    match confinement {
        Some(confinement) => confinement.spawn(command),
        None => command.spawn(),
    }
}

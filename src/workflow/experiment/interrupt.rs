//! Ctrl-C, and other requests to stop.

use crate::platform::signals;
use anyhow::Result;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The error of whatever such a request has ended. It holds the exit code.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted(pub u8);

#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicUsize>);

impl Interrupt {
    /// From now on such a request does not end gprof, and makes `check` fail.
    pub fn catch() -> Result<Self> {
        Ok(Self(signals::catch_stop_requests()?))
    }

    pub fn check(&self) -> Result<()> {
        match self.0.load(Ordering::Relaxed) as u8 {
            0 => Ok(()),
            signal => Err(Interrupted(128 + signal).into()),
        }
    }
}

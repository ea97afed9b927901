//! Why a request failed, and trying again where that can help.

use std::fmt;
use std::time::{Duration, Instant};

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug)]
pub struct Failure {
    /// Holds no credential.
    pub message: String,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    /// The same request may succeed later: after this long, if the server says.
    Wait(Option<Duration>),
    /// No request will succeed until someone changes the server or the settings.
    Repair,
    /// The server will not take this data, though it may take other data.
    None,
}

impl Failure {
    pub fn new(remedy: Remedy, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { message, remedy }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// Gives `attempt` the deadline of them all. Pauses double, and are spread at random so that a
/// fleet does not return at once.
pub fn retrying<T>(
    limit: Duration,
    mut attempt: impl FnMut(Instant) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let deadline = Instant::now() + limit;
    for earlier in 0..ATTEMPTS - 1 {
        let failure = match attempt(deadline) {
            Err(failure) => failure,
            done => return done,
        };
        let Remedy::Wait(asked) = failure.remedy else {
            return Err(failure);
        };
        let jitter = 0.5 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 2.0;
        let pause = (FIRST_PAUSE * (1 << earlier)).mul_f64(jitter);
        let pause = pause.max(asked.unwrap_or_default());
        if pause + FIRST_PAUSE >= deadline.saturating_duration_since(Instant::now()) {
            return Err(failure);
        }
        tracing::info!(?pause, "trying again: {failure}");
        std::thread::sleep(pause);
    }
    attempt(deadline)
}

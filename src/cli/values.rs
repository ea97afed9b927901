//! Parsers for the values of flags.

use std::time::Duration;

/// `5%` or `5`.
pub fn percent(text: &str) -> Result<f64, String> {
    let value = text.trim_end_matches('%').trim().parse().ok();
    let value = value.filter(|value: &f64| value.is_finite() && *value >= 0.0);
    value.ok_or("expected a percentage such as 5%".to_owned())
}

/// `500ms`, `30s`, `2m`, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => (text.parse::<jiff::SignedDuration>().ok()).and_then(|time| time.try_into().ok()),
    };
    duration.ok_or("expected a time such as 500ms, 30s or 2m".to_owned())
}

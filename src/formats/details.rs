//! `.details`: a sentence, then `Key: value` lines.

use crate::model::details::{Details, Role};
use anyhow::{Context, Result, anyhow, bail};
use std::fmt::{Display, Write};
use std::io::Read;
use std::str::FromStr;

pub const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 4 << 20;

/// Lists each optional one-value key once, for the writer and the reader alike.
macro_rules! single_valued_keys {
    ($($key:literal => $field:ident,)+) => {
        fn write_single_valued(details: &Details, text: &mut String) {
            $(details.$field.iter().for_each(|value| line(text, $key, value));)+
        }

        fn read_single_valued(details: &mut Details, key: &str, value: &str) -> Result<()> {
            $(if key.eq_ignore_ascii_case($key) { details.$field = Some(parse(value)?); })+
            Ok(())
        }
    };
}

single_valued_keys! {
    "Format" => format,
    "Backend" => backend,
    "Samples" => samples,
    "CPU milliseconds" => cpu_ms,
    "Peak resident bytes" => peak_rss_bytes,
    "Started" => started,
    "Sampled from" => sampled_from,
    "Kind" => kind,
    "Project" => project,
    "Name" => name,
    "Outcome" => outcome,
    "Gradle version" => gradle_version,
    "Java version" => java_version,
    "New daemon" => new_daemon,
    "Configuration cache" => configuration_cache,
    "Known configuration cache problems" => known_cache_problems,
    "Label" => label,
    "Run" => run,
    "Benchmark" => benchmark,
    "Warm-up" => warm_up,
    "Scenario" => scenario,
    "Host role" => host_role,
    "Host" => host,
    "Git commit" => git_commit,
    "Git branch" => git_branch,
    "Trace parent" => trace_parent,
    "CI job" => ci_job,
    "Job" => job,
    "Job started" => job_started,
    "Daemon options" => daemon_options,
    "Milliseconds before" => before_ms,
    "Milliseconds after" => after_ms,
}

pub fn write(role: Role, details: &Details) -> String {
    let subject = match role {
        Role::Daemon => "Gradle",
        Role::Ide => "IDE sync",
        Role::Worker => "Worker",
        Role::Test => "Test JVM",
        Role::Program => "Program",
        Role::KotlinDaemon => "Kotlin daemon",
    };
    let mut text = format!("{subject} finished in {} milliseconds\n", details.wall_ms);
    details
        .pid
        .iter()
        .for_each(|pid| line(&mut text, "PID", pid));
    line(&mut text, "Async profiler parameters", &details.parameters);
    write_single_valued(details, &mut text);
    if !details.tasks.is_empty() {
        line(&mut text, "Tasks", details.tasks.join(" "));
    }
    (details.other_daemons.iter()).for_each(|pid| line(&mut text, "Other daemon", pid));
    details
        .triggers
        .iter()
        .for_each(|one| line(&mut text, "Trigger", one));
    details
        .missed
        .iter()
        .for_each(|one| line(&mut text, "Missed", one));
    details
        .notes
        .iter()
        .for_each(|one| line(&mut text, "Note", one));
    text
}

/// Keys that this version does not know are skipped, so that later ones can add some.
pub fn read(bytes: impl Read) -> Result<Details> {
    // Every build reads all of these files, and an empty buffer would take six reads for each.
    let mut content = Vec::with_capacity(4096);
    bytes.take(MAX_BYTES + 1).read_to_end(&mut content)?;
    if content.len() as u64 > MAX_BYTES {
        bail!("it is larger than 4 MiB, so it is no .details file");
    }
    let text = String::from_utf8_lossy(&content);
    let mut lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty());
    let (number, sentence) = lines.next().context("it is empty")?;
    let mut details = Details {
        wall_ms: wall_ms(sentence)
            .with_context(|| format!("line {number} is not \"… finished in N milliseconds\""))?,
        ..Details::default()
    };
    for (number, line) in lines {
        if let Some((key, value)) = line.split_once(':') {
            read_key(&mut details, key.trim(), value.trim())
                .with_context(|| format!("line {number}: {key}"))?;
        }
    }
    match details.format {
        Some(format) if format > FORMAT => {
            bail!("it has format {format}; upgrade gprof to read it")
        }
        _ => Ok(details),
    }
}

fn wall_ms(sentence: &str) -> Option<u64> {
    let sentence = sentence.to_ascii_lowercase();
    let (before, _) = sentence.split_once("milliseconds")?;
    before.split_whitespace().next_back()?.parse().ok()
}

fn read_key(details: &mut Details, key: &str, value: &str) -> Result<()> {
    match key.to_ascii_lowercase().as_str() {
        "pid" => details.pid = value.parse().ok(),
        "async profiler parameters" => details.parameters = value.to_owned(),
        "tasks" => details.tasks = value.split_whitespace().map(str::to_owned).collect(),
        "other daemon" => details.other_daemons.push(parse(value)?),
        "trigger" => details.triggers.push(parse(value)?),
        "missed" => details.missed.push(value.to_owned()),
        "note" => details.notes.push(value.to_owned()),
        _ => read_single_valued(details, key, value)?,
    }
    Ok(())
}

fn parse<T: FromStr<Err: Display>>(value: &str) -> Result<T> {
    value
        .parse()
        .map_err(|error| anyhow!("`{value}` is not valid: {error}"))
}

/// A line break in a value would forge a key.
fn line(text: &mut String, key: &str, value: impl Display) {
    let value = value.to_string().replace(char::is_control, " ");
    let _ = writeln!(text, "{key}: {}", value.trim());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::details::{Backend, Outcome, Trigger};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn starts_with_the_predecessors_three_lines() {
        let details = Details {
            wall_ms: 41210,
            pid: Some(48211),
            parameters: "-e ctimer -i 10ms -t".into(),
            format: Some(1),
            backend: Some(Backend::AsyncProfiler),
            ..Details::default()
        };
        let expected = "Gradle finished in 41210 milliseconds\nPID: 48211\n\
            Async profiler parameters: -e ctimer -i 10ms -t\nFormat: 1\nBackend: async-profiler\n";
        assert_eq!(write(Role::Daemon, &details), expected);
        let resaved = format!(
            "\u{feff}{}\r\nLater key: 1\r\n",
            expected.replace('\n', "\r\n")
        );
        assert_eq!(read(resaved.as_bytes()).unwrap(), details);
    }

    #[test]
    fn a_bad_value_names_its_line() {
        let error = read(&b"Gradle finished in 1 milliseconds\nSamples: many"[..]).unwrap_err();
        assert!(format!("{error:#}").starts_with("line 2: Samples: `many`"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_forges_a_key(label in "[a-z\r\n: ]{0,9}\nOutcome: failure", wall_ms: u64) {
            let details = Details {
                wall_ms,
                outcome: Some(Outcome::Success),
                label: Some(label),
                triggers: vec![Trigger::Agent, Trigger::Daemon],
                ..Details::default()
            };
            let back = read(write(Role::Ide, &details).as_bytes()).unwrap();
            prop_assert_eq!(Details { label: None, ..back }, Details { label: None, ..details });
        }
    }
}

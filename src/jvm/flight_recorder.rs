//! Starting and stopping the JDK's Flight Recorder in another JVM.

use super::Jvm;
use super::answer::one_line;
use super::asprof::Parameters;
use super::attach::utf8;
use crate::platform::paths;
use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::fs;
use std::path::Path;

const NAME: &str = "gprof";
/// Gradle's stacks are hundreds of frames deep, and the default keeps 64.
const STACK_DEPTH: u32 = 2048;

/// The events of every recording. Only listed events are switched on,
/// so no environment variable or property is recorded.
const ALWAYS: [&str; 15] = [
    "ActiveSetting",
    "GarbageCollection",
    "GCHeapSummary",
    "MetaspaceSummary",
    "GCReferenceStatistics",
    "GCPhasePause",
    "GCPhasePauseLevel1",
    "GCPhasePauseLevel2",
    "GCPhasePauseLevel3",
    "GCPhaseConcurrent",
    "GCPhaseConcurrentLevel1",
    "ZAllocationStall",
    "EvacuationFailed",
    "MetaspaceOOM",
    "GCHeapConfiguration",
];

/// Records to `file`, which is also written if the JVM exits. Returns what the user should know.
pub fn start(jvm: &Jvm, parameters: &Parameters, file: &Path) -> Result<Vec<String>> {
    let settings_file = file.with_extension("jfc");
    let (settings, mut notes) = settings(parameters);
    fs::write(&settings_file, settings)?;
    let configured = jvm.jcmd(&format!("JFR.configure stackdepth={STACK_DEPTH}"));
    let started = jvm.jcmd(&format!(
        "JFR.start name={NAME} dumponexit=true maxsize=0 settings={} filename={}",
        quoted(&settings_file)?,
        quoted(file)?
    ));
    let answer = started.and_then(|answer| {
        ensure!(answer.contains("Started recording"), one_line(&answer));
        Ok(answer)
    });
    let answer = answer.context("Flight Recorder (in Java 8u272 and later) did not start")?;
    let first_of_this_jvm = answer.contains("Started recording 1.");
    if first_of_this_jvm && !configured.is_ok_and(|set| set.contains(&STACK_DEPTH.to_string())) {
        notes.push("Flight Recorder was already set up, so deep stacks may be cut".into());
    }
    Ok(notes)
}

pub fn stop(jvm: &Jvm) -> Result<()> {
    let answer = jvm.jcmd(&format!("JFR.stop name={NAME}"))?;
    ensure!(
        answer.contains("Stopped recording"),
        "Flight Recorder: {}",
        one_line(&answer)
    );
    Ok(())
}

/// Flight Recorder settings that come closest to async-profiler's parameters, and notes on the gaps.
fn settings(parameters: &Parameters) -> (String, Vec<String>) {
    let mut xml = String::from("<configuration version=\"2.0\">\n");
    let mut enable = |event: &str, settings: &[(&str, &str)]| {
        let _ = write!(xml, "<event name=\"jdk.{event}\">");
        for (name, value) in [("enabled", "true")].iter().chain(settings) {
            let _ = write!(xml, "<setting name=\"{name}\">{value}</setting>");
        }
        xml += "</event>\n";
    };
    for event in ALWAYS {
        enable(event, &[("threshold", "0 ms"), ("period", "beginChunk")]);
    }
    let (allocations, locks) = (parameters.records("alloc"), parameters.records("lock"));
    if allocations {
        enable("ObjectAllocationInNewTLAB", &[("stackTrace", "true")]);
        enable("ObjectAllocationOutsideTLAB", &[("stackTrace", "true")]);
    }
    if locks {
        enable(
            "JavaMonitorEnter",
            &[("stackTrace", "true"), ("threshold", "1 ms")],
        );
    }
    let mut notes = Vec::new();
    if parameters.sampling_event().is_some() || !(allocations || locks) {
        let interval = parameters
            .values("interval")
            .last()
            .filter(|_| parameters.samples_cpu());
        let ms = interval.and_then(|text| text.strip_suffix("ms")?.parse::<u32>().ok());
        let period = format!("{} ms", ms.unwrap_or(10).max(1));
        enable("ExecutionSample", &[("period", &period)]);
        // A thread that is busy with system calls, as in a walk of files, gives no other sample.
        enable("NativeMethodSample", &[("period", &period)]);
        if ms.is_none() || parameters.records("wall") {
            let asked = parameters.command_line();
            notes.push(format!(
                "Flight Recorder can't record {asked}; it samples CPU every 10 ms"
            ));
        }
    }
    (xml + "</configuration>\n", notes)
}

fn quoted(path: &Path) -> Result<String> {
    let path = paths::for_jcmd(path);
    let text = utf8(&path)?;
    ensure!(
        !text.contains(['"', '%', ',', '\n']),
        "Flight Recorder can't write to {text}"
    );
    Ok(format!("\"{text}\""))
}

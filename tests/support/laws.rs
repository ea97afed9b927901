//! The laws of time, which every report obeys however noisy its build was.

use serde_json::Value;

/// The sum of one field over a list in the report.
#[track_caller]
pub fn sum(report: &Value, list: &str, field: &str) -> u64 {
    let entries = report[list].as_array().unwrap().iter();
    entries.map(|entry| entry[field].as_u64().unwrap()).sum()
}

/// `Finished::json` calls this for every report that it reads. The tasks in `on_several_threads`
/// may wait for longer than they ran.
#[track_caller]
pub fn check_laws(report: &Value, on_several_threads: &[&str]) {
    let broken = broken_laws(report, on_several_threads);
    assert!(broken.is_empty(), "{}\nin {report}", broken.join("\n"));
}

fn broken_laws(report: &Value, on_several_threads: &[&str]) -> Vec<String> {
    let mut broken = Vec::new();
    negative_times(report, &mut broken);
    if !broken.is_empty() {
        return broken;
    }
    let list = |name: &str| report[name].as_array().unwrap();
    let mut adds_up = |name: &str, field: &str, rounding: usize| {
        // A program has no samples, so its time is no owner's.
        let programs = list(name).iter().filter(|one| one["role"] == "program");
        let programs: u64 = programs.map(|one| one[field].as_u64().unwrap()).sum();
        let (parts, whole) = (
            sum(report, name, field) - programs,
            report[field].as_u64().unwrap(),
        );
        if parts.abs_diff(whole) > rounding as u64 {
            broken.push(format!(
                "the {name} have a {field} of {parts}, and the report of {whole}"
            ));
        }
    };
    // A bare file has no phases.
    if !report["build"].is_null() && !list("phases").is_empty() {
        adds_up("phases", "wall_ms", 0);
    }
    adds_up("owners", "cpu_ms", 0);
    adds_up("owners", "wait_ms", 0);
    // Each entry is rounded by up to half a millisecond, and an owner of less is left out.
    adds_up(
        "processes",
        "cpu_ms",
        list("owners").len() + list("processes").len(),
    );

    for task in list("owners") {
        if let Some(wall) = task["wall_ms"].as_u64()
            && task["wait_ms"].as_u64().unwrap() > wall
            && !on_several_threads.iter().any(|name| task["name"] == *name)
        {
            broken.push(format!("a task waits for longer than it ran: {task}"));
        }
    }
    for finding in list("findings") {
        if let Some(wall) = report["wall_ms"].as_u64()
            && finding["cost_ms"].as_u64().unwrap() > wall
        {
            broken.push(format!(
                "{} costs {} ms of a build of {wall}",
                finding["id"], finding["cost_ms"]
            ));
        }
    }
    broken
}

/// A negative number that was cast to an unsigned one shows as a time of centuries.
fn negative_times(value: &Value, broken: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| negative_times(item, broken)),
        Value::Object(fields) => {
            for (key, field) in fields {
                // A slow cache saves less than nothing.
                if key.ends_with("_ms")
                    && key != "cache_saved_ms"
                    && field.as_f64().is_some_and(|ms| !(0.0..1e13).contains(&ms))
                {
                    broken.push(format!("{key} is {field}"));
                }
                negative_times(field, broken);
            }
        }
        _ => {}
    }
}

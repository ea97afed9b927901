//! A recording holds all that its report needs, and no more. `versions.rs` runs these steps.

use crate::support::{Profiles, Run, Sandbox, assert_has};
use std::fs;
use std::path::Path;

const SCRIPT: &str = "\
tasks.register('stamp', Exec) { task ->
    task.ext.password = 'planted-near'
    inputs.property('builtAt', System.nanoTime())
    outputs.dir('build/result')
    commandLine 'sleep', '1'
}
tasks.register('sign', Exec) {
    inputs.property('token', 'planted-on' + System.nanoTime())
    outputs.dir('build/signed')
    commandLine 'sleep', '1'
}




version = 'planted-far'
";

pub fn all_steps(sandbox: &Sandbox) {
    let project = sandbox.project("whole", SCRIPT);
    // The first build has no history, and the next two run for one reason.
    for _ in 0..3 {
        sandbox.profiled(&project, "stamp sign").succeeds();
    }
    let profiles = Profiles::of(&project);
    let report = |folder: &Path| {
        ["text", "json", "html"].map(|format| {
            let mut report = sandbox.gprof(folder, &format!("report --format {format}"));
            report.succeeds().stdout
        })
    };
    let recorded = report(&project);
    assert_has(
        &recorded[0],
        "inputs.property('builtAt', System.nanoTime())",
    );
    assert_has(&recorded[0], "build.gradle:8");
    assert_has(&recorded[0], "in the last 2 builds");
    for text in [
        "planted-on",
        "planted-near",
        "planted-far",
        sandbox.root.to_str().unwrap(),
    ] {
        assert_eq!(profiles.holding(text), [] as [&Path; 0], "{text}");
    }

    sandbox.write("whole/build.gradle", &format!("// edited\n\n{SCRIPT}"));
    assert!(report(&project) == recorded, "an edit changed the report");

    let artifact = sandbox.root.join("artifact");
    fs::create_dir(&artifact).unwrap();
    fs::rename(&profiles.0, artifact.join(".profiles")).unwrap();
    fs::remove_dir_all(&project).unwrap();
    assert!(report(&artifact) == recorded, "it needs the project");

    for number in [1, 2] {
        let timeline = format!(".profiles/gradle-profile-{number}.timeline");
        fs::remove_file(artifact.join(timeline)).unwrap();
    }
    assert!(report(&artifact) == recorded, "history needs timelines");

    sandbox.write("artifact/.profiles/gradle-profile-2.summary", "{");
    fs::remove_dir_all(artifact.join(".profiles/.fingerprints")).unwrap();
    let json = sandbox.gprof(&artifact, "report --format json").succeeds();
    json.says("2.summary: it is cut or damaged")
        .never_says("in the last 2 builds");
}

//! What the first release stored works with today's binary. Never change `fixtures/format-1`.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox};

#[test]
fn its_profiles_and_settings_open_whole() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.fixture("format-1/project");
    let json = |command: &str| {
        let finished = sandbox
            .gprof(&project, &format!("{command} --format json"))
            .succeeds();
        assert_eq!(finished.stderr, "", "{command}");
        finished.json()
    };
    assert_eq!(json("list")["builds"].as_array().unwrap().len(), 2);
    assert_eq!(json("status")["parameters"], "-e ctimer -i 10ms -t");

    let stored = Profiles::of(&project);
    for (build, name) in [("base", "gradle-profile-1"), ("2", "gradle-profile-2")] {
        let report = json(&format!("report {build}"));
        assert_eq!(report["outcome"], "success");
        assert_eq!(report["processes"][0]["samples"], stored.weight(name, ""));
        assert_eq!(
            json(&format!("hot .profiles/{name}.jfr"))["samples"],
            stored.weight(name, "")
        );
        assert!(report["phases"].to_string().contains("execution"));
        let finding = &report["findings"][0];
        assert_eq!(finding["owner"], ":core:checksum");
        assert!(
            finding["location"]
                .as_str()
                .unwrap()
                .starts_with("gradle/checksum.gradle:")
        );
    }
    assert!(
        json("diff 2 base")["gates"]
            .as_array()
            .is_some_and(|gates| gates.len() == 4)
    );
}

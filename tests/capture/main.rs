//! Recording real Gradle daemons, forked JVMs and IDEs. Starting a daemon is slow, so each test
//! takes one through several steps.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod eclipse_syncs;
mod faults;
mod fetching;
mod forks;
mod safety;
mod secrets;
mod settings;
mod stand_in_syncs;
mod unnoticed;
mod upgrades;
mod versions;
mod whole;

/// Tasks for builds that need no Java: `work` burns 200 ms of CPU, and `hold` runs until a file
/// named `go` appears in the project.
const SCRIPT: &str = r#"
def go = file('go')
tasks.register('work') {
    doLast {
        def clock = java.lang.management.ManagementFactory.threadMXBean
        long end = clock.currentThreadCpuTime + 200_000_000
        while (clock.currentThreadCpuTime < end) { (1..20_000).collect { "$it".toString() } }
    }
}
tasks.register('hold') {
    doLast {
        println 'holding'
        while (!go.delete()) { Thread.sleep(20) }
    }
}
tasks.register('fail') { doLast { throw new GradleException('planted') } }
"#;

/// The one line in which gprof says why a build has no profile.
#[track_caller]
fn only_gprof_line(build: &support::Finished) -> &str {
    assert!(!build.stdout.contains("gprof"), "{}", build.stdout);
    let lines: Vec<_> = build
        .stderr
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    assert!(
        lines.len() == 1 && lines[0].starts_with("gprof: "),
        "{}",
        build.stderr
    );
    lines[0]
}

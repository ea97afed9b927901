//! That an experiment changes nothing outside its copy.

use crate::support::{NEWEST_GRADLE, Run, Sandbox, files_below};
use crate::{assert_nothing_is_left, experiment, git, users_files};
use std::fs;
use std::path::PathBuf;

const SCRIPT: &str = r#"
plugins { id 'java-library'; id 'maven-publish'; id 'distribution' }
group = 'a'
version = '1-SNAPSHOT'
def (workspace, outside) = [System.getenv('GITHUB_WORKSPACE'), System.getenv('OUTSIDE')]
jar.destinationDirectory = file("$workspace/dist")
clean { delete "$workspace/dist" }
publishing {
    publications { lib(MavenPublication) { from components.java } }
    repositories {
        maven { name = 'outside'; url = uri("$outside/repository") }
        maven { name = 'inside'; url = uri('build/repository') }
    }
}
tasks.register('mirror', Sync) { from 'build.gradle'; into outside }
tasks.register('purge', Delete) { delete "$outside/precious" }
tasks.register('deployToStaging', Exec) { commandLine 'touch', "$outside/deployed" }
tasks.register('dockerPush', Exec) { outputs.upToDateWhen { false }; commandLine 'false' }
tasks.register('npmInstall', Exec) { commandLine 'sh', '-c', 'touch "$TMPDIR/lock"' }
tasks.register('hooks') { doLast {
    def folder = 'git config core.hooksPath'.execute(null, projectDir).text.trim()
    new File(folder, 'pre-commit').text = 'overwritten'
} }
tasks.register('undeclared') { doLast {
    new File(outside, 'precious').delete()
    try { new File(outside, 'added').text = '' } catch (IOException denied) { }
    def push = 'git push origin HEAD:refs/heads/pushed'.execute(null, projectDir)
    assert push.waitFor() != 0 && push.errorStream.text.contains('pushes-nothing')
} }
tasks.register('fail') {
    dependsOn 'jar', 'installDist', 'npmInstall', 'hooks', 'undeclared', 'publishLibPublicationToInsideRepository'
    mustRunAfter 'clean'
    doLast { throw new GradleException('last: https://ci:hunter2@example.invalid/ ' + file('dist').list()) }
}
"#;

/// A checkout with a real jar and hook, and a folder beside it.
fn project(sandbox: &Sandbox) -> (PathBuf, PathBuf) {
    let (project, outside) = (
        sandbox.project("project", SCRIPT),
        sandbox.root.join("outside"),
    );
    sandbox.write(
        "home/.gitconfig",
        "[url \"../elsewhere\"]\npushInsteadOf = ../remote\n",
    );
    sandbox.write("outside/precious", "precious");
    sandbox.write("project/dist/real.jar", "real");
    let hook = sandbox.write("project/hooks/pre-commit", "real");
    let hooks = format!("config core.hooksPath {}", hook.parent().unwrap().display());
    for command in [
        "init -q",
        "add .",
        "commit -qm initial",
        "remote add origin ../remote",
        &hooks,
    ] {
        git(sandbox, &project, command);
    }
    (project, outside)
}

#[test]
fn tasks_that_reach_outside_are_named_and_the_rest_stay_inside() {
    stays_inside(&Sandbox::new(NEWEST_GRADLE));
}

#[test]
fn on_the_oldest_gradle_tier_2() {
    stays_inside(&Sandbox::new("5.3.1"));
}

fn stays_inside(sandbox: &Sandbox) {
    let (project, outside) = project(sandbox);
    let before = users_files(sandbox, &project);
    let audit = |tasks| {
        let mut audit = experiment(sandbox, &project, "audit --experiment repeat", tasks);
        audit
            .env("GITHUB_WORKSPACE", &project)
            .env("OUTSIDE", &outside);
        audit.finish().exited(1)
    };
    let refused = audit(
        "clean jar installDist publish publishToMavenLocal mirror purge deployToStaging dockerPush",
    );
    let named = refused
        .stderr
        .lines()
        .filter(|line| line.starts_with("  :"));
    let named = named.map(|line| Vec::from_iter(line.split_whitespace().take(2)).join(" "));
    assert_eq!(
        Vec::from_iter(named),
        [
            ":deployToStaging seems",
            ":dockerPush seems",
            ":mirror writes",
            ":publishLibPublicationToMavenLocal seems",
            ":publishLibPublicationToOutsideRepository publishes",
            ":purge deletes",
        ],
        "{}",
        refused.stderr
    );
    refused.says("--allow-task :deployToStaging");

    let failed = audit("fail");
    let failed = failed
        .says("last: https://")
        .says("project-1-SNAPSHOT.jar")
        .never_says("hunter2");
    assert_eq!(users_files(sandbox, &project), before);
    assert_nothing_is_left(sandbox);
    // The sandbox lies in the temporary folder, which only root can close.
    match failed.stderr.contains("is not stopped") {
        true => eprintln!("Not checked: that the system denies undeclared writes."),
        false => assert_eq!(files_below(&outside), ["precious"]),
    }
}

#[test]
fn a_task_that_is_let_through_really_runs_tier_2() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let (project, outside) = project(&sandbox);
    let command = "audit --experiment repeat --allow-task deployToStaging";
    let mut audit = experiment(&sandbox, &project, command, "deployToStaging");
    audit
        .env("GITHUB_WORKSPACE", &project)
        .env("OUTSIDE", &outside);
    audit.succeeds();
    assert!(outside.join("deployed").exists());

    let script = format!(
        "layout.buildDirectory = file('{}/build')",
        outside.display()
    );
    fs::write(project.join("build.gradle"), script).unwrap();
    let stopped = experiment(&sandbox, &project, "tune", "help").finish();
    stopped.exited(1).says("the build folder of :");
    assert!(!outside.join("build").exists());
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_command_that_cannot_be_confined_is_refused() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let project = sandbox.project("project", "");
    let endless = experiment(&sandbox, &project, "audit", "-t help").finish();
    endless.exited(1).says("leave that out");
    let script = sandbox.gprof(&project, "audit -- sh build.sh").finish();
    script.exited(1).says("gradlew itself");
}

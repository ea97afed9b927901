//! What another user of the machine, or a cloned project, can't make gprof do.

use crate::support::{NEWEST_GRADLE, Profiles, Run, Sandbox};
use crate::{SCRIPT, only_gprof_line};
use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;

const OTHER_USER: Option<u32> = Some(65533);

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn nothing_that_another_user_planted_is_loaded_trusted_or_written_through_tier_2() {
    assert!(
        nix::unistd::geteuid().is_root(),
        "only root can make files that belong to another user"
    );
    let sandbox = Sandbox::new("5.3.1");
    let project = sandbox.project("project", SCRIPT);
    let profiles = Profiles::of(&project);
    let refused = |cause: &str| {
        let build = sandbox.gradle(&project, "work").succeeds();
        assert!(only_gprof_line(&build).contains(cause), "{build:?}");
        assert_eq!(profiles.count(), 0);
    };
    sandbox.gprof(&project, "enable").succeeds();

    let (runtime, theirs) = (sandbox.runtime_folder(), sandbox.root.join("theirs"));
    fs::remove_dir_all(&runtime).unwrap();
    fs::create_dir(&theirs).unwrap();
    symlink(&theirs, &runtime).unwrap();
    refused("others can write in it");
    fs::remove_file(&runtime).unwrap();
    fs::rename(&theirs, &runtime).unwrap();
    lchown(&runtime, OTHER_USER, None).unwrap();
    refused("others can write in it");
    // This fails unless the folder is still empty.
    fs::remove_dir(&runtime).unwrap();

    let daemon = sandbox.processes("GradleDaemon")[0];
    let socket = format!("/tmp/.java_pid{daemon}");
    let listener = UnixListener::bind(&socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    lchown(&socket, OTHER_USER, None).unwrap();
    refused("is not the JVM's own socket");
    assert!(listener.accept().is_err());
    fs::remove_file(&socket).unwrap();

    let library = sandbox.write("shared/profiler/libasyncProfiler.so", "");
    set_mode(&sandbox.root.join("shared"), 0o1777);
    lchown(library.parent().unwrap(), OTHER_USER, None).unwrap();
    sandbox.write(
        "project/gprof.toml",
        "async_profiler_location = '../shared/profiler'",
    );
    refused("another user can change");
    let jattach = sandbox.write("shared/jattach", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    set_mode(&jattach, 0o755);
    lchown(&jattach, OTHER_USER, None).unwrap();
    sandbox.write(
        "project/gprof.toml",
        "jattach_location = '../shared/jattach'",
    );
    refused("another user can change");
    assert!(!sandbox.home.join("ran").exists());
    fs::remove_file(project.join("gprof.toml")).unwrap();

    let precious = sandbox.write("home/precious", "mine");
    for name in [".last-number", "sanitized.collapsed", "report.html"] {
        symlink(&precious, profiles.0.join(name)).unwrap();
    }
    sandbox
        .gradle(&project, "work")
        .succeeds()
        .never_says("gprof:");
    sandbox.gprof(&project, "sanitize").succeeds();
    sandbox
        .gprof(&project, "report --open")
        .env("BROWSER", "true")
        .succeeds();
    assert_eq!(profiles.count(), 1);
    assert_eq!(fs::read_to_string(precious).unwrap(), "mine");
}

#[test]
fn a_clones_settings_make_no_reading_command_run_code() {
    let sandbox = Sandbox::new(NEWEST_GRADLE);
    let clone = sandbox.project("clone", "");
    let trap = "#!/bin/sh\ntouch \"$HOME/ran\"\n";
    for name in ["jattach", "gradlew", "git", "libasyncProfiler.so"] {
        set_mode(&sandbox.write(format!("clone/{name}"), trap), 0o755);
    }
    sandbox.write(
        "clone/gprof.toml",
        "jattach_location = 'jattach'\nasync_profiler_location = '.'\nkeep = 1",
    );
    for number in 1..=2 {
        let name = format!("clone/.profiles/gradle-profile-{number}");
        sandbox.write(
            format!("{name}.details"),
            "Gradle finished in 9 milliseconds\nFormat: 1\nOutcome: success\n",
        );
        sandbox.write(format!("{name}.collapsed"), "[main];Build.run 1\n");
    }
    for command in [
        "status",
        "list",
        "report",
        "report --format html",
        "hot",
        "sanitize",
    ] {
        sandbox.gprof(&clone, command).succeeds();
    }
    assert!(!sandbox.home.join("ran").exists());
    assert_eq!(Profiles::of(&clone).count(), 2);
}

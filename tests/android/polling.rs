//! `frames --package`, against a stand-in `adb` that replays constructed dumps. No device is used.

use crate::frames::{counts, dump};
use crate::support::{Finished, Run, Scratch};
use std::os::unix::fs::PermissionsExt;

/// Prints `dump-1`, `dump-2`, … and then does as `afterwards` says.
fn stand_in(afterwards: &str) -> Scratch {
    let scratch = Scratch::new();
    let script = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin\necho \"$*\" >> calls\ncase \"$*\" in *reset) exit 0;; esac\n\
         cat \"dump-$(grep -c framestats calls)\" 2> /dev/null || {{ {afterwards}; }}\n"
    );
    scratch.write("sdk/platform-tools/adb.txt", script);
    // Copied by another process: a file that this one has had open for writing may be busy.
    scratch.tool("cp", "sdk/platform-tools/adb.txt sdk/platform-tools/adb");
    let adb = scratch.path("sdk/platform-tools/adb");
    std::fs::set_permissions(adb, std::fs::Permissions::from_mode(0o755)).unwrap();
    scratch
        .write("dump-1", dump(0..120))
        .write("dump-2", dump(100..220))
        .write("dump-3", dump(180..300));
    scratch
}

fn poll(scratch: &Scratch, flags: &str) -> Finished {
    let line = format!("frames --package com.example --interval 1ms --format json {flags}");
    scratch
        .gprof(&line)
        .env("PATH", scratch.path("sdk/platform-tools"))
        .finish()
}

#[test]
fn polls_are_merged_and_kept_when_the_device_goes() {
    let scratch = stand_in("echo 'adb: device offline' >&2; exit 1");
    let ran = poll(
        &scratch,
        "--duration 1m --serial emulator-5554 --reset --save all.txt",
    );
    let ran = ran.exited(0).says("device offline");
    assert_eq!(counts(&ran.json()), [(300, 30)]);
    assert_eq!(scratch.json("frames all.txt"), ran.json());
    let call = "-s emulator-5554 shell dumpsys gfxinfo com.example";
    assert!(
        scratch
            .read("calls")
            .starts_with(format!("{call} reset\n{call} framestats\n").as_bytes())
    );
}

#[test]
fn an_interrupt_ends_the_polling_with_a_report() {
    let ran = poll(&stand_in("kill -INT $PPID; cat dump-3"), "--duration 1m");
    assert_eq!((ran.code, counts(&ran.json())), (Some(0), vec![(300, 30)]));
}

#[test]
fn adb_is_found_in_the_sdk_and_polled_until_the_time_is_up() {
    let scratch = stand_in("exit 1");
    let mut command = scratch.gprof("frames --package com.example --duration 0 --format json");
    let ran = command
        .env("PATH", scratch.path(""))
        .env("ANDROID_HOME", scratch.path("sdk"))
        .finish();
    assert_eq!(counts(&ran.json()), [(120, 12)]);
}

#[test]
fn failures_say_what_to_do() {
    let scratch = stand_in("exit 1");
    scratch.write("dump-1", "No process found for: com.example\n");
    poll(&scratch, "--duration 1s")
        .exited(1)
        .says("the app running?");
    poll(&Scratch::new(), "--duration 1s")
        .exited(1)
        .says("put the SDK's platform-tools on PATH");
    scratch
        .run("frames dump-2 --duration 3")
        .exited(2)
        .says("cannot be used with");
    scratch
        .run("frames --package a;b")
        .exited(2)
        .says("expected a package name");
}

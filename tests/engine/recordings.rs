//! Real recordings of `tools/Workload.java` and of Gradle, each made once for all tests.

use crate::own_tool;
use crate::support::{Run, Scratch, eventually, maven_repository, tool};
use std::io::Read;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

pub fn java_home(version: u32) -> PathBuf {
    match version {
        8 => tool("gradle-5.3.1"),
        11 => tool("gradle-7.4.2/lib/jvm"),
        17 => tool("gradle-8.11.1/lib/jvm"),
        21 => tool("gradle-9.3.1/lib/jvm"),
        _ => tool("jdk-25/lib/jvm"),
    }
}

pub fn java(version: u32) -> Command {
    Command::new(java_home(version).join("bin/java"))
}

pub fn maven_jar(artifact: &str) -> PathBuf {
    maven_repository().join(format!("tools/profiler/{artifact}/4.5/{artifact}-4.5.jar"))
}

fn record(version: u32, scratch: &Scratch, options: &[&str]) -> Vec<u8> {
    static CLASS: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let scratch = Scratch::new();
        let mut javac = Command::new(java_home(21).join("bin/javac"));
        javac
            .args(["--release", "8", "-d"])
            .arg(scratch.path(""))
            .arg(own_tool("Workload.java"))
            .succeeds();
        fs::read(scratch.path("Workload.class")).unwrap()
    });
    scratch.write("Workload.class", &*CLASS);
    let mut java = java(version);
    java.current_dir(scratch.path("")).args(options);
    java.arg("-XX:CompileCommand=dontinline,Workload::neverInlined");
    java.args(["-cp", ".", "Workload"]).succeeds();
    fs::read(scratch.path("out.jfr")).unwrap()
}

/// `settings` are further `,key=value` options.
pub fn flight_recorder(version: u32, settings: &str) -> Vec<u8> {
    let start = format!("-XX:StartFlightRecording=filename=out.jfr,settings=profile{settings}");
    record(version, &Scratch::new(), &[&start])
}

fn agent(scratch: &Scratch, options: &str) -> String {
    let entry = match (env::consts::OS, env::consts::ARCH) {
        ("macos", _) => "macos/libasyncProfiler.so",
        (_, "aarch64") => "linux-arm64/libasyncProfiler.so",
        _ => "linux-x64/libasyncProfiler.so",
    };
    let jar = fs::File::open(maven_jar("async-profiler")).unwrap();
    let (mut jar, mut library) = (zip::ZipArchive::new(jar).unwrap(), Vec::new());
    jar.by_name(entry)
        .unwrap()
        .read_to_end(&mut library)
        .unwrap();
    scratch.write("agent.so", library);
    let [library, file] = ["agent.so", "out.jfr"].map(|name| scratch.path(name));
    format!(
        "-agentpath:{}=start,{options},file={}",
        library.display(),
        file.display()
    )
}

pub fn async_profiler(options: &str) -> Vec<u8> {
    let scratch = Scratch::new();
    record(21, &scratch, &[&agent(&scratch, options)])
}

/// Flight Recorder on JDK 21 at 10 ms, with the JIT's inlining decisions.
pub static JDK: LazyLock<Vec<u8>> =
    LazyLock::new(|| flight_recorder(21, ",jdk.CompilerInlining#enabled=true"));

/// async-profiler with every kind at once: CPU at 5 ms and wall at 20 ms.
pub static ASYNC: LazyLock<Vec<u8>> =
    LazyLock::new(|| async_profiler("event=itimer,interval=5ms,wall=20ms,alloc=256k,lock=1ms"));

/// A Gradle process that runs the build in this scratch.
pub fn gradle(scratch: &Scratch, task: &str) -> Vec<u8> {
    let agent = agent(scratch, "event=itimer,interval=10ms");
    scratch.write("gradle.properties", format!("org.gradle.jvmargs={agent}"));
    let mut gradle = Command::new(tool("gradle-8.11.1/bin/gradle"));
    gradle
        .env("JAVA_HOME", java_home(17))
        .env("HOME", scratch.path("home"));
    gradle
        .current_dir(scratch.path(""))
        .arg("-g")
        .arg(scratch.path("home/gradle"));
    gradle
        .args(["--no-daemon", "--no-watch-fs", "--offline", task])
        .succeeds();
    // The recording ends as the single-use daemon exits, a little after its client.
    eventually("the recording to end", || {
        scratch.run("hot out.jfr").code == Some(0)
    });
    fs::read(scratch.path("out.jfr")).unwrap()
}

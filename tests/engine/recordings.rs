//! Real recordings of `tools/Workload.java` and of Gradle, each made once for all tests.

use crate::support::{Sandbox, own_tool, stdout_of, tool};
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
    let jar = format!(".m2/repository/tools/profiler/{artifact}/4.5/{artifact}-4.5.jar");
    env::home_dir().unwrap().join(jar)
}

fn record(version: u32, sandbox: &Sandbox, options: &[&str]) -> Vec<u8> {
    static CLASS: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let sandbox = Sandbox::new();
        let mut javac = Command::new(java_home(8).join("bin/javac"));
        stdout_of(
            javac
                .arg("-d")
                .arg(sandbox.path(""))
                .arg(own_tool("Workload.java")),
        );
        fs::read(sandbox.path("Workload.class")).unwrap()
    });
    sandbox.write("Workload.class", &*CLASS);
    let mut java = java(version);
    java.current_dir(sandbox.path("")).args(options);
    java.arg("-XX:CompileCommand=dontinline,Workload::neverInlined");
    stdout_of(java.args(["-cp", ".", "Workload"]));
    fs::read(sandbox.path("out.jfr")).unwrap()
}

/// `settings` are further `,key=value` options.
pub fn flight_recorder(version: u32, settings: &str) -> Vec<u8> {
    let start = format!("-XX:StartFlightRecording=filename=out.jfr,settings=profile{settings}");
    record(version, &Sandbox::new(), &[&start])
}

fn agent(sandbox: &Sandbox, options: &str) -> String {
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
    sandbox.write("agent.so", library);
    let [library, file] = ["agent.so", "out.jfr"].map(|name| sandbox.path(name));
    format!(
        "-agentpath:{}=start,{options},file={}",
        library.display(),
        file.display()
    )
}

pub fn async_profiler(options: &str) -> Vec<u8> {
    let sandbox = Sandbox::new();
    record(21, &sandbox, &[&agent(&sandbox, options)])
}

/// Flight Recorder on JDK 21 at 10 ms, with the JIT's inlining decisions.
pub static JDK: LazyLock<Vec<u8>> =
    LazyLock::new(|| flight_recorder(21, ",jdk.CompilerInlining#enabled=true"));

/// async-profiler with every kind at once: CPU at 5 ms and wall at 20 ms.
pub static ASYNC: LazyLock<Vec<u8>> =
    LazyLock::new(|| async_profiler("event=itimer,interval=5ms,wall=20ms,alloc=256k,lock=1ms"));

/// A Gradle process that runs the build in this sandbox.
pub fn gradle(sandbox: &Sandbox, task: &str) -> Vec<u8> {
    let agent = agent(sandbox, "event=itimer,interval=10ms");
    sandbox.write("gradle.properties", format!("org.gradle.jvmargs={agent}"));
    let mut gradle = Command::new(tool("gradle-8.11.1/bin/gradle"));
    gradle
        .env("JAVA_HOME", java_home(17))
        .env("HOME", sandbox.path("home"));
    gradle
        .current_dir(sandbox.path(""))
        .arg("-g")
        .arg(sandbox.path("home/gradle"));
    stdout_of(gradle.args(["--no-daemon", "--no-watch-fs", "--offline", task]));
    // The recording ends as the single-use daemon exits, a little after its client.
    for _ in 0..300 {
        if sandbox.run("hot out.jfr").code == Some(0) {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    fs::read(sandbox.path("out.jfr")).unwrap()
}

//! What the recorder knows of a build, where a folder's or a class's name would mislead.

use crate::support::{NEWEST_GRADLE, Run, Sandbox, assert_has};
use crate::{faults, list, root};
use serde_json::{Value, json};
use std::path::Path;

const SCRIPT: &str = r#"
apply plugin: 'java'
apply plugin: 'maven-publish'
group = 'acme'
publishing.publications.create('lib', MavenPublication) { from components.java }
def jars = ['junit/junit/4.13.2/junit-4.13.2.jar', 'org/hamcrest/hamcrest-core/1.3/hamcrest-core-1.3.jar']
dependencies { testImplementation files(jars.collect { "${System.getenv('HOME')}/.m2/repository/$it" }) }
compileJava.options.fork = true
tasks.register('client', Copy) { from 'api'; into 'build/client' }
tasks.register('generate', JavaExec) { // :generate
    classpath = sourceSets.main.runtimeClasspath
    mainClass = 'Generator'
}
tasks.register('pack', Zip) { dependsOn 'generate'; from 'build/made'; archiveFileName = 'made.zip' }
tasks.register('early') { mustRunAfter 'generate'; doLast { assert System.getenv('GPROF_RUN') == null } }
assemble.dependsOn 'pack'
jar.manifest.attributes('Root': 'steady')
project(':app') {
    apply plugin: 'java'
    jar.manifest.attributes('At': System.nanoTime()) // :app:jar
}
"#;

const GENERATOR: &str = r#"public class Generator {
    public static void main(String[] none) throws Exception {
        new java.io.File("build/made").mkdirs();
        new java.io.FileOutputStream("build/made/out").close();
        Thread.sleep(1500);
    }
}"#;

fn ask(sandbox: &Sandbox, project: &Path, command: &str) -> Value {
    let command = format!("{command} --format json");
    sandbox.gprof(project, &command).succeeds().json()
}

#[test]
fn on_gradle_9() {
    facts_decide(&Sandbox::new(NEWEST_GRADLE));
}

#[test]
fn on_gradle_8_tier_2() {
    facts_decide(&Sandbox::new("8.11.1"));
}

fn facts_decide(sandbox: &Sandbox) {
    let project = sandbox.project("project", SCRIPT);
    let settings = "include 'app'\nproject(':app').projectDir = file('src/app')";
    sandbox.write("project/settings.gradle", settings);
    sandbox.write("project/src/app/README", "");
    sandbox.write("project/src/main/java/Generator.java", GENERATOR);
    let tests = "public class Checks { @org.junit.Test public void a() {} @org.junit.Test public void b() {} }";
    sandbox.write("project/src/test/java/Checks.java", tests);
    let build = |arguments: &str| {
        sandbox.profiled(&project, arguments).succeeds();
        ask(sandbox, &project, "why")
    };

    sandbox.gradle(&project, "classes").succeeds();
    let compilers = sandbox.processes("Gradle Worker Daemon");
    sandbox.write("project/src/main/java/Added.java", "class Added {}");
    build("assemble early");
    assert_eq!(
        (compilers.len(), sandbox.processes("Gradle Worker Daemon")),
        (1, compilers)
    );
    let generator = &ask(sandbox, &project, "why --task generate")["task"];
    assert_eq!(generator["needed_by"], json!([":pack", ":assemble"]));
    assert_eq!(generator["location"], "build.gradle:16");

    let again = build("assemble");
    assert_eq!(
        faults(&again),
        [":app:jar input-changed", ":generate no-outputs"]
    );
    for task in [":app:jar", ":generate"] {
        crate::assert_marked_line(&again, task, &project);
    }
    let report = ask(sandbox, &project, "report");
    let is_program = |one: &&Value| one["role"] == "program";
    let [program] = Vec::from_iter(list(&report["processes"]).iter().filter(is_program))[..] else {
        panic!("{:#}", report["processes"])
    };
    assert_eq!([&program["name"], &program["task"]], ["java", ":generate"]);
    assert!(
        program["cpu_ms"].as_u64() > Some(0) && program["peak_rss_bytes"].as_u64() > Some(1 << 20)
    );
    assert_eq!(
        (&report["largest"][0]["task"], &report["missed"]),
        (&json!(":generate"), &json!([]))
    );
    assert_has(
        report["findings"][0]["advice"].as_str().unwrap(),
        "It writes in build/made.",
    );

    for (round, filter) in ["Checks.a", "Checks.b", "Checks.*"].iter().enumerate() {
        sandbox.write("project/api/openapi.yaml", &round.to_string());
        let why = build(&format!(
            "client generateMetadataFileForLibPublication test --tests {filter}"
        ));
        assert_eq!(faults(&why), [""; 0], "{why:#}");
        if round > 0 {
            assert_has(root(&why, ":test")["message"].as_str().unwrap(), "--tests");
            assert_eq!(root(&why, ":client")["message"], "api/openapi.yaml changed");
        }
    }
}

//! All three triggers against a real IDE: Eclipse's language server, which syncs with Buildship.

use crate::support::{Profiles, Run, Running, Sandbox, eventually, java_home, tool};
use serde_json::{Value, json};
use std::path::Path;

struct LanguageServer(Running);

impl LanguageServer {
    /// Starts it and waits for its first import.
    fn import(sandbox: &Sandbox, project: &Path, workspace: &str, options: &[&str]) -> Self {
        let environment = tool("jdtls");
        let product = environment.join("libexec/jdtls");
        let plugins = std::fs::read_dir(product.join("plugins"))
            .unwrap()
            .map(|file| file.unwrap().path());
        let launcher = plugins
            .filter(|jar| {
                jar.to_str()
                    .unwrap()
                    .contains("/org.eclipse.equinox.launcher_")
            })
            .max();
        // Buildship asks the internet for Gradle's versions; with this it can resolve no name.
        let hosts = sandbox.write("hosts", "127.0.0.1 localhost\n");
        let mut java = sandbox.command(java_home(&environment).join("bin/java"), &sandbox.root);
        java.args(options)
            .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
        java.args([
            "-Declipse.application=org.eclipse.jdt.ls.core.id1",
            "-Declipse.product=org.eclipse.jdt.ls.core.product",
        ]);
        java.args([
            "-Dosgi.checkConfiguration=true",
            "-Dosgi.configuration.cascaded=true",
            "-Dosgi.sharedConfiguration.area.readOnly=true",
        ]);
        java.arg(format!(
            "-Dosgi.sharedConfiguration.area={}",
            product.join("config_linux").display()
        ));
        java.arg(format!("-Djdk.net.hosts.file={}", hosts.display()))
            .arg(format!("-Duser.home={}", sandbox.home.display()));
        java.args([
            "--add-modules=ALL-SYSTEM",
            "--add-opens=java.base/java.util=ALL-UNNAMED",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
        ]);
        java.arg("-jar").arg(launcher.unwrap()).args([
            "-configuration",
            "configuration",
            "-data",
            workspace,
        ]);

        let installation = sandbox
            .gradle
            .canonicalize()
            .unwrap()
            .ancestors()
            .nth(2)
            .unwrap()
            .to_owned();
        let gradle = json!({
            "home": installation, "java": { "home": sandbox.java_home }, "user": { "home": sandbox.gradle_home },
            "wrapper": { "enabled": false }, "offline": { "enabled": true },
        });
        let mut server = Self(java.start());
        server.send(json!({ "id": 1, "method": "initialize", "params": {
            "rootUri": format!("file://{}", project.display()), "capabilities": {},
            "initializationOptions": { "settings": { "java": { "import": { "gradle": gradle } } } },
        }}));
        server.0.await_output("\"capabilities\"", 1);
        server.send(json!({ "method": "initialized", "params": {} }));
        server.0.await_output("ServiceReady", 1);
        server
    }

    fn sync(&mut self, project: &Path) {
        let statuses = self.0.so_far().stdout.matches("ProjectStatus").count();
        let uri = format!("file://{}/settings.gradle", project.display());
        self.send(json!({ "method": "java/projectConfigurationUpdate", "params": { "uri": uri } }));
        self.0.await_output("ProjectStatus", statuses + 1);
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        self.0
            .send(&format!("Content-Length: {}\r\n\r\n{body}", body.len()));
    }
}

#[test]
fn each_trigger_gives_one_sync_tier_2() {
    let sandbox = Sandbox::new("8.11.1");
    let project = sandbox.project("project", "plugins { id 'java' }\nThread.sleep(600)");
    // A warm sync spends only a few ticks of the usual interval in Buildship.
    sandbox.write("project/gprof.toml", "async_profiler_parameters = '-i 1ms'");
    let profiles = Profiles::of(&project);
    let recorded = |number: usize, first_trigger: &str| {
        eventually("the hooks to end", || {
            sandbox.processes(" hook ").is_empty()
        });
        let ide = format!("ide-profile-{number}");
        assert_eq!(
            profiles.names("ide-").len(),
            number,
            "{:?}",
            profiles.names("")
        );
        assert!(
            profiles
                .latest()
                .starts_with(&format!("gradle-profile-{number}-")),
            "{:?}",
            profiles.names("")
        );
        assert_eq!(profiles.detail(&ide, "Name"), "Eclipse");
        let triggers = profiles.detail(&ide, "Trigger");
        assert!(
            triggers.starts_with(first_trigger) && triggers.contains("daemon"),
            "{triggers}"
        );
        assert!(profiles.weight(&ide, "org/eclipse/buildship") > 0);
        triggers
    };
    let hooked = |triggers: String| {
        assert!(
            triggers.lines().any(|trigger| trigger == "agent"),
            "{triggers}"
        )
    };
    sandbox.gprof(&project, "enable").succeeds();

    let mut ide = LanguageServer::import(&sandbox, &project, "first", &[]);
    assert_eq!(recorded(1, "daemon"), "daemon");

    let mut watcher = sandbox
        .gprof(&project, &format!("watch --pid {}", ide.0.pid()))
        .start();
    watcher.await_output(&format!("watching Eclipse (PID {})", ide.0.pid()), 1);
    ide.sync(&project);
    watcher.await_output("recorded sync 2", 1);
    assert!(recorded(2, "").contains("watch"));
    drop(watcher);

    let line = sandbox
        .gprof(&project, &format!("agent --attach {}", ide.0.pid()))
        .succeeds()
        .stdout;
    ide.sync(&project);
    hooked(recorded(3, "agent"));
    drop(ide);

    let _ide = LanguageServer::import(&sandbox, &project, "second", &[line.trim()]);
    hooked(recorded(4, "agent"));
}

//! The packages in the jars that compilers load plugins from, since a frame names only its class.

use crate::model::operation::{Operation, TaskOutcome};
use crate::model::timeline::{CompilerJar, Timeline};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use zip::ZipArchive;

/// Gradle waits while the jars are listed, and no shorter compilation has a finding.
const LEAST_COMPILATION_MS: u64 = 1000;
const PLUGIN_SERVICES: [&str; 5] = [
    "javax.annotation.processing.Processor",
    "com.sun.source.util.Plugin",
    "com.google.errorprone.bugpatterns.BugChecker",
    "org.jetbrains.kotlin.compiler.plugin.CompilerPluginRegistrar",
    "org.jetbrains.kotlin.compiler.plugin.ComponentRegistrar",
];

/// The agent gives each jar's path. What is stored is its name and its packages.
pub fn describe(timeline: &mut Timeline) {
    let compiled = timeline.all(Operation::task).filter(|(_, task)| {
        task.outcome == Some(TaskOutcome::Executed)
            && task
                .simple_class()
                .is_some_and(|class| class.contains("Compile"))
    });
    let is_worth_it = compiled.map(|(one, _)| one.wall_ms()).sum::<u64>() >= LEAST_COMPILATION_MS;
    let jars = timeline.compiler_jars.iter().filter(|_| is_worth_it);
    timeline.compiler_jars = jars.filter_map(|jar| read(Path::new(&jar.file))).collect();
}

fn read(path: &Path) -> Option<CompilerJar> {
    let archive = ZipArchive::new(BufReader::new(File::open(path).ok()?)).ok()?;
    let (mut packages, mut declares_plugin) = (BTreeSet::new(), false);
    for name in archive.file_names().flatten() {
        match name.rsplit_once('/') {
            Some(("META-INF/services", service)) => {
                declares_plugin |= PLUGIN_SERVICES.contains(&service)
            }
            Some((package, file)) if file.ends_with(".class") => {
                _ = packages.insert(package.replace('/', "."))
            }
            _ => {}
        }
    }
    Some(CompilerJar {
        file: path.file_name()?.to_string_lossy().into(),
        packages: Vec::from_iter(packages),
        declares_plugin,
    })
}

//! Which script, plugin and source file a class belongs to.

use crate::analysis::origin::{Origin, groovy_script_stem, script_class};
use crate::model::naming::outer_class;
use crate::model::naming::simple_name;
use crate::model::operation::{Operation, ancestors, task_name};
use crate::model::recorded::Recorded;
use crate::model::sources::{
    Applied, Construct, SourceFile, Sources, letters, script_stem, usual_scripts,
};
use std::collections::{BTreeMap, BTreeSet};

/// What is known of a class that is not Gradle's, a language's or the JDK's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Class {
    /// The outermost class, with dots.
    pub name: String,
    /// The id of the plugin that it is, or else that plugin's class.
    pub plugin: Option<String>,
    /// The plugins whose package is nearest to its own.
    pub neighbours: Vec<String>,
    /// Its source file, from the project root.
    pub file: Option<String>,
    /// It is a script, or is declared in one.
    pub in_script: bool,
    /// It is the type of a task or of Worker API work.
    pub does_work: bool,
}

impl Class {
    /// It is the project's own, so the user can edit it.
    pub fn is_own(&self) -> bool {
        self.in_script || self.file.is_some()
    }

    pub fn is_known(&self) -> bool {
        self.is_own() || self.plugin.is_some() || self.does_work || !self.neighbours.is_empty()
    }
}

pub struct Classes<'a> {
    sources: &'a Sources,
    pub applied: Applied,
    /// The file of each class.
    files: BTreeMap<String, String>,
    /// The id of each plugin that is not Gradle's, by its class.
    plugins: BTreeMap<String, String>,
    /// The classes of tasks and of Worker API work.
    workers: BTreeSet<&'a str>,
    scripts: BTreeSet<String>,
}

pub fn is_gprofs_script(path: &str) -> bool {
    let folder = path.rsplit('/').nth(1).unwrap_or_default();
    // The scripts of `--sync` lie in a folder that is named after the agent's version.
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|b| b.is_ascii_hexdigit());
    let in_own_folder = folder == "gprof" && path.starts_with(['$', '~', '/', '.'])
        || folder.strip_prefix("sync-").is_some_and(is_hash);
    path.ends_with("init.d/gprof.gradle")
        || in_own_folder && !path.ends_with("/build.gradle")
        || path.ends_with("gprof/hooks.gradle")
}

pub fn is_gradles(class: &str) -> bool {
    Origin::of_class(class) == Origin::Gradle
}

impl<'a> Classes<'a> {
    pub fn new(recorded: &'a Recorded) -> Self {
        let (sources, mut applied) = (&recorded.sources, recorded.sources.applied.clone());
        recorded
            .processes
            .iter()
            .for_each(|process| applied.add(&process.timeline));
        let operations = recorded
            .processes
            .iter()
            .flat_map(|process| &process.timeline.operations);
        let class = |one: &'a Operation| {
            one.task()
                .map(|task| &task.class)
                .or(one.work().map(|work| &work.class))?
                .as_deref()
        };
        let scripts = sources.files.keys().filter(|path| path.contains(".gradle"));
        let mut plugins = applied.plugins.clone();
        plugins.retain(|class, _| !is_gradles(class));
        Self {
            sources,
            files: sources
                .classes
                .clone()
                .into_iter()
                .chain(applied.script_classes.clone())
                .collect(),
            plugins,
            workers: operations.filter_map(class).map(outer_class).collect(),
            scripts: scripts
                .chain(applied.scripts.values().flatten())
                .cloned()
                .collect(),
            applied,
        }
    }

    /// For a plugin that only a stack shows.
    pub fn add_plugin(&mut self, class: &str) {
        let class = class.replace('/', ".");
        if self.of(&class).plugin.is_none() && script_class(&class).is_none() {
            self.plugins.insert(class.clone(), class);
        }
    }

    pub fn of(&self, class: &str) -> Class {
        let dotted = class.replace('/', ".");
        let name = outer_class(&dotted);
        let mut file = self.files.get(name).cloned();
        let mut plugin = self.plugins.get(name).cloned();
        let mut in_script = script_class(name).is_some()
            || file.as_ref().is_some_and(|path| path.ends_with(".gradle"));
        let simple = simple_name(name);
        if let Some(stem) = simple
            .strip_prefix("precompiled_")
            .or(simple.strip_suffix("_gradle"))
        {
            let is_source = |path: &&String| {
                path.contains("src/main/") && letters(script_stem(path)) == letters(stem)
            };
            file = file.or(self.scripts.iter().find(is_source).cloned());
            let qualified = letters(&format!("{}{stem}", &name[..name.len() - simple.len()]));
            plugin = self
                .plugins
                .values()
                .find(|id| letters(id) == qualified)
                .cloned();
            let is_applied = |path: &String| letters(script_stem(path)) == qualified;
            if file.is_none() && self.applied.scripts.values().flatten().any(is_applied) {
                plugin = None;
            }
            // A published plugin can be a precompiled script too.
            in_script = file.is_some() || plugin.is_none();
            plugin = plugin.or(file.as_deref().map(|path| script_stem(path).to_owned()));
        } else if in_script && plugin.as_deref() == Some(name) {
            plugin = None;
        }
        let neighbours = if in_script {
            Vec::new()
        } else {
            self.neighbours(name)
        };
        Class {
            name: name.to_owned(),
            plugin,
            neighbours,
            file,
            in_script,
            does_work: self.workers.contains(name),
        }
    }

    pub fn kotlin_source(&self, path: &str) -> Option<&'a SourceFile> {
        let is_kotlin = path.ends_with(".kt") || path.ends_with(".kts");
        self.sources
            .files
            .get(path)
            .filter(|file| is_kotlin && file.line_count > 0)
    }

    pub fn plugin_in(&self, path: &str) -> Option<String> {
        if path.ends_with(".gradle") || path.ends_with(".kts") {
            return path
                .contains("src/main/")
                .then(|| script_stem(path).to_owned());
        }
        let classes: Vec<_> = self
            .files
            .iter()
            .filter(|(_, file)| *file == path)
            .map(|(class, _)| self.of(class))
            .collect();
        let own = classes.iter().find_map(|class| class.plugin.clone());
        own.or_else(|| {
            classes
                .iter()
                .find_map(|class| class.neighbours.first().cloned())
        })
    }

    fn neighbours(&self, class: &str) -> Vec<String> {
        let package = |class| str::rsplit_once(class, '.').map_or("", |(package, _)| package);
        let own = package(class);
        let closeness = |plugin| {
            let other = package(plugin);
            let shared = own
                .split('.')
                .zip(other.split('.'))
                .take_while(|(a, b)| a == b && !a.is_empty())
                .count();
            // `com.google` is shared by strangers.
            if shared >= 3 || shared == other.split('.').count() {
                shared
            } else {
                0
            }
        };
        let best = self
            .plugins
            .keys()
            .map(|plugin| closeness(plugin))
            .max()
            .filter(|&best| best > 0);
        let nearest = self
            .plugins
            .iter()
            .filter(|(plugin, _)| Some(closeness(plugin)) == best);
        let mut ids: Vec<_> = nearest.collect();
        ids.sort_by_key(|(class, id)| (class == id, id.len()));
        ids.into_iter().map(|(_, id)| id.clone()).collect()
    }

    /// The file of a script class whose name alone doesn't tell, as Kotlin's `Build_gradle`.
    /// `around` are the scripts being applied or called back, innermost first.
    pub fn script_of<'s>(
        &'s self,
        class: &str,
        line: Option<u32>,
        around: impl Iterator<Item = &'s str>,
        task: Option<&str>,
    ) -> Option<String> {
        let groovy = groovy_script_stem(class);
        let stem = letters(groovy.or(simple_name(class).strip_suffix("_gradle"))?);
        let file = |path: &str| self.sources.files.get(path);
        let has_line = |path: &str| {
            line.zip(file(path))
                .is_none_or(|(line, file)| file.has_code_at(line))
        };
        let is_named = |path: &&str| {
            letters(script_stem(path)) == stem && path.ends_with(".kts") == groovy.is_none()
        };
        let mut candidates: Vec<&str> = around.collect();
        let from_operations = candidates.iter().copied().filter(is_named).count();
        for project in task.into_iter().flat_map(ancestors) {
            let usual = usual_scripts(project)
                .into_iter()
                .filter_map(|path| self.scripts.get(&path));
            let applied = self.applied.scripts.get(project).into_iter().flatten();
            candidates.extend(applied.chain(usual).map(String::as_str));
        }
        candidates.retain(is_named);
        if candidates.is_empty() {
            candidates.extend(self.scripts.iter().map(String::as_str).filter(is_named));
            if candidates.len() > 1 {
                candidates.retain(|path| has_line(path));
            }
            return (candidates.len() == 1).then(|| candidates[0].to_owned());
        }
        // A parent project's script can give a task its action, and then it names that task.
        let mention = task
            .filter(|_| from_operations == 0)
            .map(|path| Construct::Mention(task_name(path).into()));
        let names_task = |path: &str| {
            mention
                .as_ref()
                .zip(file(path))
                .is_some_and(|(name, file)| file.lines_of(name).next().is_some())
        };
        let best = candidates
            .iter()
            .min_by_key(|path| (!has_line(path), !names_task(path)));
        best.map(|path| (*path).to_owned())
    }
}

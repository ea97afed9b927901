//! Who owns a stack, and which line of the user's it goes through.

use super::classes::{Classes, is_gprofs_script, is_gradles_plugin};
use super::operations::Operations;
use super::signs::Sign;
use super::stacks::StackFacts;
use crate::analysis::origin::groovy_script_stem;
use crate::profile::StackId;
use crate::profile::recorded::RecordedProcess;
use crate::profile::timeline::{Operation, OperationKind};
use serde::Serialize;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OwnerKind {
    Task,
    Plugin,
    Script,
    Gradle,
    Jvm,
    Transform,
}

impl fmt::Display for OwnerKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(["task", "plugin", "script", "gradle", "jvm", "transform"][*self as usize])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Owner {
    pub kind: OwnerKind,
    pub name: String,
}

impl Owner {
    pub fn new(kind: OwnerKind, name: &str) -> Self {
        Self {
            kind,
            name: name.to_owned(),
        }
    }

    pub fn gradle() -> Self {
        Self::new(OwnerKind::Gradle, "gradle")
    }

    pub fn gprof() -> Self {
        Self::new(OwnerKind::Jvm, "gprof")
    }
}

/// Shown and serialized as `path:line`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// From the project root.
    pub path: String,
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

impl Serialize for Location {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One process, with what its stacks and operations show.
pub struct View<'a> {
    pub process: &'a RecordedProcess,
    pub stacks: StackFacts<'a>,
    pub operations: Operations<'a>,
}

/// What was going on around a stack.
#[derive(Clone, Copy)]
pub struct Setting<'a, 'v> {
    pub view: &'v View<'a>,
    pub classes: &'v Classes<'a>,
    pub operation: Option<usize>,
    pub task: Option<&'a Operation>,
}

impl Setting<'_, '_> {
    pub fn owner(self, stack: StackId) -> Owner {
        let operations = &self.view.operations;
        let transform = || operations.enclosing(self.operation, OperationKind::Transform);
        if let Some(task) = self.task {
            Owner::new(OwnerKind::Task, &task.name)
        } else if let Some(at) = transform() {
            Owner::new(OwnerKind::Transform, &operations.all[at].name)
        } else {
            let author = self.author(stack).or_else(|| self.model_builder(stack));
            author.unwrap_or_else(Owner::gradle)
        }
    }

    /// An IDE brings its builders on an init script's class path, so they are of no known plugin.
    /// One of them calls the others, and the innermost is the one that works.
    fn model_builder(self, stack: StackId) -> Option<Owner> {
        let (stacks, profile) = (&self.view.stacks, &self.view.process.profile);
        let callers = std::iter::successors(Some(stack), |&stack| {
            Some(profile.stacks.node(stack)?.parent)
        });
        let mut in_model = callers.take_while(|&stack| stacks.of(stack).all.has(Sign::Model));
        in_model.find_map(|stack| {
            let (class, frame) = (stacks.class(stack)?, profile.stacks.node(stack)?.frame);
            (&profile.frames[profile.frames.method_of(frame).name] == "buildAll")
                .then(|| Owner::new(OwnerKind::Plugin, &class.name))
        })
    }

    /// The plugin or script whose code is innermost.
    pub fn author(self, stack: StackId) -> Option<Owner> {
        let (stacks, plugin) = (&self.view.stacks, |id: &String| {
            Owner::new(OwnerKind::Plugin, id)
        });
        let facts = stacks.of(stack);
        let Some(code) = stacks.class(facts.code) else {
            return self.applied();
        };
        let named = stacks.class(facts.named).map(|class| match &class.plugin {
            Some(id) => plugin(id),
            None => Owner::new(
                OwnerKind::Script,
                &self
                    .file(facts.named)
                    .unwrap_or_else(|| script_name(&class.name)),
            ),
        });
        if facts.named == facts.code {
            return named;
        }
        let around = named.or_else(|| self.applied());
        let is_neighbour = |owner: &Owner| code.neighbours.contains(&owner.name);
        match (around, &code.neighbours[..]) {
            (Some(owner), _) if is_neighbour(&owner) => Some(owner),
            (Some(owner), [_, _, ..]) if code.is_own() => Some(owner),
            (_, [nearest, ..]) => Some(plugin(nearest)),
            (around, []) => around.or_else(|| Some(plugin(&code.name))),
        }
    }

    /// Gradle's plugins without an id are parts of the one that applied them.
    fn applied(self) -> Option<Owner> {
        let is_part = |one: &&Operation| {
            one.kind == OperationKind::Plugin
                && is_gradles_plugin(one)
                && one.class.as_ref() == Some(&one.name)
        };
        let mut around = self.view.operations.applications(self.operation).peekable();
        let is_gradles = around.peek().is_some_and(is_part);
        let one = around.find(|one| !is_part(one))?;
        match one.kind {
            OperationKind::Script if is_gprofs_script(&one.name) => Some(Owner::gprof()),
            OperationKind::Script => {
                (!is_gradles).then(|| Owner::new(OwnerKind::Script, &one.name))
            }
            _ => (!is_gradles || is_gradles_plugin(one))
                .then(|| Owner::new(OwnerKind::Plugin, &one.name)),
        }
    }

    pub fn location(self, stack: StackId) -> Option<Location> {
        let stacks = &self.view.stacks;
        let own = stacks.of(stack).own;
        let path = self.file(own)?;
        let line = match self.classes.kotlin_source(&path) {
            Some(source) => stacks.line_in_kotlin(own, source),
            None => stacks.line(own),
        }?;
        Some(Location { path, line })
    }

    /// The source file of the stack's innermost frame.
    pub fn file(self, stack: StackId) -> Option<String> {
        let class = self.view.stacks.class(stack)?;
        if class.file.is_some() || !class.in_script {
            return class.file.clone();
        }
        let scripts = self
            .view
            .operations
            .applications(self.operation)
            .filter(|one| one.kind == OperationKind::Script);
        let (around, task) = (
            scripts.map(|one| one.name.as_str()),
            self.task.map(|task| task.name.as_str()),
        );
        self.classes
            .script_of(&class.name, self.view.stacks.line(stack), around, task)
    }
}

/// The file name that a script class implies, where its folder is unknown.
fn script_name(class: &str) -> String {
    match (groovy_script_stem(class), class.strip_suffix("_gradle")) {
        (Some(stem), _) => format!("{stem}.gradle"),
        (None, Some(stem)) if stem.contains('.') || stem.starts_with(char::is_lowercase) => {
            format!("{}.gradle", stem.replace('.', "/"))
        }
        (None, Some(stem)) => format!("{}.gradle.kts", stem.to_lowercase()),
        (None, None) => class.to_owned(),
    }
}

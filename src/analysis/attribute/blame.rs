//! Who owns a stack, and which line of the user's it goes through.

use super::activities::Activity;
use super::classes::{Classes, is_gprofs_script, is_gradles};
use super::view::ProcessView;
use crate::analysis::origin::groovy_script_stem;
use crate::model::StackId;
use crate::model::operation::{Application, Operation, Task};
use crate::model::spelled;
use serde::Serialize;
use std::fmt;

spelled! {
    OwnerKind {
        Task = "task",
        Plugin = "plugin",
        Script = "script",
        Gradle = "gradle",
        Jvm = "jvm",
        Transform = "transform",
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

    /// In someone else's file, whatever runs with no frame of Gradle's, as most of an IDE does.
    pub fn outside_gradle() -> Self {
        Self::new(OwnerKind::Jvm, "code outside Gradle")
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

/// What was going on around a stack.
#[derive(Clone, Copy)]
pub struct Context<'a, 'v> {
    pub view: &'v ProcessView<'a>,
    pub classes: &'v Classes<'a>,
    pub operation: Option<usize>,
    pub task: Option<&'a Task>,
}

impl Context<'_, '_> {
    pub fn owner(self, stack: StackId) -> Owner {
        if let Some(task) = self.task {
            Owner::new(OwnerKind::Task, &task.path)
        } else if let Some((_, transform)) = self
            .view
            .operations
            .enclosing(self.operation, Operation::transform)
        {
            Owner::new(OwnerKind::Transform, &transform.name)
        } else {
            let author = self.author(stack).or_else(|| self.model_builder(stack));
            author.unwrap_or_else(Owner::gradle)
        }
    }

    /// An IDE brings its builders on an init script's class path, so they are of no known plugin.
    /// One of them calls the others, and the innermost is the one that works.
    fn model_builder(self, stack: StackId) -> Option<Owner> {
        let (stacks, profile) = (&self.view.stacks, &self.view.process.profile);
        let mut in_model = stacks
            .callers(stack)
            .take_while(|&stack| stacks.of(stack).all.has(Activity::Model));
        in_model.find_map(|stack| {
            let (class, frame) = (stacks.class(stack)?, profile.stacks.node(stack)?.frame);
            (&profile.frames[profile.frames.method_of(frame).name] == "buildAll")
                .then(|| Owner::new(OwnerKind::Plugin, &class.name))
        })
    }

    /// The plugin or script whose code is innermost.
    fn author(self, stack: StackId) -> Option<Owner> {
        let (stacks, plugin) = (&self.view.stacks, |id: &String| {
            Owner::new(OwnerKind::Plugin, id)
        });
        let info = stacks.of(stack);
        let Some(code) = stacks.class(info.code) else {
            return self.applied();
        };
        let named = stacks.class(info.named).map(|class| match &class.plugin {
            Some(id) => plugin(id),
            None => Owner::new(
                OwnerKind::Script,
                &self
                    .file(info.named)
                    .unwrap_or_else(|| script_name(&class.name)),
            ),
        });
        if info.named == info.code {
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

    /// The script or plugin that is being applied or called back. Gradle's own plugins without an
    /// id are parts of the one that applied them.
    fn applied(self) -> Option<Owner> {
        let is_part = |(_, one): &(_, &Application)| {
            one.class
                .as_ref()
                .is_some_and(|class| *class == one.name && is_gradles(class))
        };
        let mut around = self.view.operations.applications(self.operation).peekable();
        let in_part = around.peek().is_some_and(is_part);
        let (operation, one) = around.find(|one| !is_part(one))?;
        match operation.script() {
            Some(_) if is_gprofs_script(&one.name) => Some(Owner::gprof()),
            Some(_) => (!in_part).then(|| Owner::new(OwnerKind::Script, &one.name)),
            None => (!in_part || is_gradles(one.class.as_ref().unwrap_or(&one.name)))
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
    fn file(self, stack: StackId) -> Option<String> {
        let class = self.view.stacks.class(stack)?;
        if class.file.is_some() || !class.in_script {
            return class.file.clone();
        }
        let around = self.view.operations.applications(self.operation);
        let scripts = around.filter_map(|(one, _)| Some(one.script()?.name.as_str()));
        let task = self.task.map(|task| task.path.as_str());
        self.classes
            .script_of(&class.name, self.view.stacks.line(stack), scripts, task)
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

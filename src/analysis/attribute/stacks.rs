//! What each stack of a process shows: whose code is on it, and what that code set going.

use super::classes::{Class, Classes, is_gprofs_script};
use super::inlined::Sightings;
use super::signs::{Sign, Signs};
use crate::analysis::origin::{JvmWork, Origin};
use crate::profile::{Code, NameId, Profile, StackId};
use foldhash::HashMap;

/// Where wall-clock samples find the threads that have no Java frames, when those are idle.
const NATIVE_WAITS: [&str; 7] = [
    "pthread_cond_",
    "futex",
    "epoll_wait",
    "sem_wait",
    "nanosleep",
    "::park",
    "Monitor::wait",
];

/// Frames are given as the stack that ends in them; the root stands for none. None of them lies
/// outside the innermost application of a plugin or script.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub all: Signs,
    /// The signs below `code`.
    pub inner: Signs,
    /// The innermost frame of a script, a plugin or a task.
    pub code: StackId,
    /// The innermost frame of a script or of a plugin's own class.
    pub named: StackId,
    /// The innermost frame that the user can edit.
    pub own: StackId,
    pub jvm_work: Option<JvmWork>,
}

#[derive(Clone, Copy, Default)]
struct MethodFacts {
    signs: Signs,
    /// An index into `classes`.
    class: Option<u32>,
    is_gradle: bool,
    jvm_work: Option<JvmWork>,
}

pub struct StackFacts<'a> {
    pub profile: &'a Profile,
    facts: Vec<Facts>,
    methods: Vec<MethodFacts>,
    classes: Vec<Class>,
    sightings: Sightings,
}

/// Generated glue, which has no source and says nothing of whose work follows.
fn is_glue(class: &str) -> bool {
    let outer = class.split('$').next().unwrap_or(class);
    matches!(outer, "" | "Program")
        || ["$$Lambda", "_Decorated", "$Inject"]
            .iter()
            .any(|mark| class.contains(mark))
}

fn is_gprof(class: &Class) -> bool {
    let declared = ["GprofAgent", "GprofStart", "GprofStop"].contains(&class.name.as_str());
    declared
        || class.name.starts_with("gprof.")
        || class.file.as_deref().is_some_and(is_gprofs_script)
}

/// Tells `classes` of the plugins whose `apply` is on a stack.
pub fn find_plugins(profile: &Profile, classes: &mut Classes) {
    let frames = &profile.frames;
    let is_entry = |id: crate::profile::MethodId| &frames[frames[id].name] == "applyImperative";
    let entries: Vec<_> = frames.method_ids().map(is_entry).collect();
    let mut seen = foldhash::HashSet::default();
    for (_, node) in profile.stacks.iter() {
        let called = profile
            .stacks
            .node(node.parent)
            .is_some_and(|caller| entries[frames[caller.frame].method.index()]);
        let class = frames.method_of(node.frame).class;
        if called
            && seen.insert(class)
            && Origin::of(frames, frames[node.frame].method) == Origin::User
        {
            classes.add_plugin(&frames[class]);
        }
    }
}

impl<'a> StackFacts<'a> {
    pub fn new(profile: &'a Profile, known: &Classes) -> Self {
        let mut this = Self {
            profile,
            facts: Vec::with_capacity(profile.stacks.count()),
            methods: Vec::new(),
            classes: Vec::new(),
            sightings: Sightings::default(),
        };
        this.read_methods(known);
        this.facts.push(Facts::default());
        for (stack, node) in profile.stacks.iter() {
            let frame = profile.frames[node.frame];
            let facts = this.extended(
                this.facts[node.parent.index()],
                stack,
                this.methods[frame.method.index()],
                frame.line,
            );
            this.facts.push(facts);
            if let Some(caller) = profile.stacks.node(node.parent)
                && this.of(node.parent).own == node.parent
            {
                this.sightings.add(profile, caller.frame, node.frame);
            }
        }
        this
    }

    fn read_methods(&mut self, known: &Classes) {
        let frames = &self.profile.frames;
        let mut by_name: HashMap<NameId, u32> = HashMap::default();
        for (id, origin) in frames.method_ids().zip(Origin::of_all(frames)) {
            let method = frames[id];
            let (class, name) = (&frames[method.class], &frames[method.name]);
            let mut facts = MethodFacts {
                is_gradle: origin == Origin::Gradle,
                ..MethodFacts::default()
            };
            if name.starts_with("unknown") && class.is_empty() || name.ends_with(" stub") {
                facts.signs = facts.signs.with(Sign::Torn);
            } else if method.code == Code::Native {
                facts.jvm_work = JvmWork::of_function(name);
                if NATIVE_WAITS.iter().any(|wait| name.contains(wait)) {
                    facts.signs = facts.signs.with(Sign::Blocked);
                }
            } else if method.code == Code::Label {
                facts.jvm_work = JvmWork::ALL.into_iter().find(|work| work.label() == name);
            } else if !origin.is_users() {
                facts.signs = Signs::of(class, name);
                if name == "<clinit>" {
                    facts.signs = facts.signs.with(Sign::WarmUp);
                }
            } else if !is_glue(class) {
                let index = *by_name.entry(method.class).or_insert_with(|| {
                    self.classes.push(known.of(class));
                    self.classes.len() as u32 - 1
                });
                let class = &self.classes[index as usize];
                match is_gprof(class) {
                    true => facts.signs = facts.signs.with(Sign::Profiler),
                    false => facts.class = Some(index),
                }
                if name == "<clinit>" && !class.is_own() {
                    facts.signs = facts.signs.with(Sign::WarmUp);
                }
            }
            self.methods.push(facts);
        }
    }

    fn extended(
        &self,
        mut facts: Facts,
        stack: StackId,
        method: MethodFacts,
        line: Option<u32>,
    ) -> Facts {
        if method.signs.has(Sign::Application) {
            facts = Facts {
                all: facts.all,
                ..Facts::default()
            };
        }
        // Gradle's threads also run work from inside the methods in which they wait for it.
        if method.signs.has(Sign::Operation) {
            facts.inner = facts.inner.without(Sign::Handoff);
        }
        if let Some(class) = method.class.map(|index| &self.classes[index as usize]) {
            if !class.is_own() && class.is_known() && facts.inner.has(Sign::Callback) {
                (facts.named, facts.own) = (StackId::ROOT, StackId::ROOT);
            }
            if class.is_known()
                || facts.code == StackId::ROOT
                    && facts.inner.any(&[Sign::TaskAction, Sign::Callback])
            {
                let warming = facts.inner.has(Sign::WarmUp) && !class.is_own();
                facts.inner = if warming {
                    Signs::default().with(Sign::WarmUp)
                } else {
                    Signs::default()
                };
                facts.code = stack;
            }
            if class.in_script || class.plugin.is_some() {
                facts.named = stack;
            }
            // Groovy's bridge methods have no line, and their caller says more.
            if class.is_own() && (line.is_some() || self.line(facts.own).is_none()) {
                facts.own = stack;
            }
        } else if method.is_gradle {
            facts.inner = facts.inner.without(Sign::Dispatch);
            // Groovy reaches even its own `sleep` through Gradle's dispatch.
            if !method.signs.has(Sign::Dispatch) {
                facts.inner = facts.inner.with(Sign::Gradle);
            }
        }
        let is_other_work =
            method.class.is_some() || method.is_gradle && !method.signs.has(Sign::Dispatch);
        if is_other_work || method.signs.has(Sign::ReflectiveCall) {
            facts.inner = facts.inner.without(Sign::PropertyLookup);
        }
        facts.all = facts.all.and(method.signs);
        facts.inner = facts.inner.and(method.signs);
        facts.jvm_work = facts.jvm_work.max(method.jvm_work);
        facts
    }

    pub fn of(&self, stack: StackId) -> Facts {
        self.facts[stack.index()]
    }

    /// The class of the stack's innermost frame, where it is the user's or a plugin's.
    pub fn class(&self, stack: StackId) -> Option<&Class> {
        let method = self.profile.frames[self.profile.stacks.node(stack)?.frame].method;
        Some(&self.classes[self.methods[method.index()].class? as usize])
    }

    pub fn line(&self, stack: StackId) -> Option<u32> {
        self.profile.frames[self.profile.stacks.node(stack)?.frame]
            .line
            .filter(|&line| line > 0)
    }

    /// As `line`, for a frame of Kotlin code with this source.
    pub fn line_in_kotlin(&self, stack: StackId, source: &str) -> Option<u32> {
        let (line, frame) = (self.line(stack)?, self.profile.stacks.node(stack)?.frame);
        match source.lines().nth(line as usize - 1) {
            Some(_) => Some(line),
            None => self.sightings.call_site(self.profile, frame, source),
        }
    }

    /// The stack cut after its outermost frame with this sign.
    pub fn up_to(&self, stack: StackId, sign: Sign) -> StackId {
        let outer = std::iter::successors(Some(stack), |&stack| {
            Some(self.profile.stacks.node(stack)?.parent)
        });
        outer
            .take_while(|&stack| self.of(stack).all.has(sign))
            .last()
            .unwrap_or(stack)
    }
}

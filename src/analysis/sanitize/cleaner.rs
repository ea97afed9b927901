//! Maps raw stacks to cleaned ones.
//!
//! What happens to a frame depends only on the frame and on the cleaned stack above it. That is
//! why a second pass changes nothing.

use super::names::{self, ScriptNames};
use super::rules::{Action, Rules};
use crate::analysis::origin::{JvmWork, Origin};
use crate::model::{
    Code, Frame, FrameId, Frames, Method, MethodId, NameId, Profile, StackId, Stacks, ThreadId,
};
use foldhash::HashMap;

const DYNAMIC_INVOCATION: &str = "dynamic invocation";

/// What is decided once for each raw method.
#[derive(Clone, Copy)]
struct Treatment {
    /// The method under its stable name, which is the same in every run.
    method: MethodId,
    /// The same for overloads, which a plain collapsed file can't tell apart.
    identity: FrameId,
    /// Its class is one that the JVM or Gradle made, such as `MyTask_Decorated`.
    generated: bool,
    action: Action,
    origin: Origin,
    jvm_work: Option<JvmWork>,
}

/// A raw stack's cleaned form, before its last frame is restored.
#[derive(Clone, Copy, Default)]
struct State {
    stack: StackId,
    /// The [`Treatment::identity`] of its last frame, unless a repeat of that frame must stay.
    last: Option<FrameId>,
    /// The last frame is the user's, or a dynamic invocation that the user's code made.
    in_users_call: bool,
    has_java: bool,
    jvm_work: Option<JvmWork>,
    /// The cleaned stack is already a folded root.
    folded: bool,
}

pub struct Cleaned {
    /// In [`CleanedStacks::stacks`].
    pub stack: StackId,
    /// Set where the stack is one of the JVM's own, and so only that work's label.
    pub jvm_work: Option<JvmWork>,
}

/// Frames that stay keep their descriptor, line and type.
pub struct CleanedStacks<'a> {
    pub frames: Frames,
    pub stacks: Stacks,
    raw: &'a Profile,
    treatments: Vec<Treatment>,
    kept: Vec<Option<FrameId>>,
    states: Vec<State>,
    thread_work: Vec<Option<JvmWork>>,
    dynamic: FrameId,
}

impl<'a> CleanedStacks<'a> {
    pub fn new(raw: &'a Profile, rules: &Rules, scripts: &ScriptNames) -> Self {
        let mut frames = Frames::default();
        let threads = raw.threads().iter();
        let mut this = Self {
            treatments: treatments(&raw.frames, rules, scripts, &mut frames),
            dynamic: frames.add_label(DYNAMIC_INVOCATION),
            frames,
            stacks: Stacks::default(),
            raw,
            kept: vec![None; raw.frames.ids().len()],
            states: Vec::with_capacity(raw.stacks.count()),
            thread_work: threads.map(|t| JvmWork::of_thread(&t.name)).collect(),
        };
        this.states.push(State::default());
        for (_, node) in raw.stacks.iter() {
            let state = this.step(this.states[node.parent.index()], node.frame, false);
            this.states.push(state);
        }
        this
    }

    /// The cleaned stack of a sample of the raw profile.
    pub fn clean(&mut self, thread: Option<ThreadId>, raw: StackId) -> Cleaned {
        let state = self.states[raw.index()];
        let by_thread = thread.and_then(|thread| self.thread_work[thread.index()]);
        let jvm_work = match by_thread {
            Some(JvmWork::Other) | None => by_thread.max(state.jvm_work),
            Some(_) => by_thread,
        };
        let jvm_work = jvm_work.filter(|_| !state.has_java);
        let stack = match (jvm_work, self.raw.stacks.node(raw)) {
            (Some(work), _) if !state.folded => {
                let label = self.frames.add_label(work.label());
                self.stacks.push(StackId::ROOT, label)
            }
            // The last frame stays, or its own time would seem to be its caller's.
            (_, Some(leaf)) => {
                self.step(self.states[leaf.parent.index()], leaf.frame, true)
                    .stack
            }
            (_, None) => StackId::ROOT,
        };
        Cleaned { stack, jvm_work }
    }

    #[inline]
    fn step(&mut self, mut state: State, raw: FrameId, is_leaf: bool) -> State {
        let treatment = self.treatments[self.raw.frames[raw].method.index()];
        state.jvm_work = state.jvm_work.max(treatment.jvm_work);
        state.folded = treatment.jvm_work.is_some() && treatment.origin == Origin::Other;
        state.has_java |= !matches!(treatment.origin, Origin::Jvm | Origin::Other);
        let stays = match treatment.action {
            Action::Dynamic => return self.append(state, self.dynamic, self.dynamic),
            Action::Keep => true,
            Action::Drop => is_leaf || state.in_users_call,
            Action::Hide => is_leaf,
        };
        if !stays {
            return state;
        }
        let frame = *self.kept[raw.index()].get_or_insert_with(|| {
            self.frames.add(Frame {
                method: treatment.method,
                ..self.raw.frames[raw]
            })
        });
        state.in_users_call = treatment.origin.is_users();
        let mut state = self.append(state, frame, treatment.identity);
        // Recursion is shown once, but none of the frames that the user wrote goes.
        state
            .last
            .take_if(|_| state.in_users_call && !treatment.generated);
        state
    }

    #[inline]
    fn append(&mut self, mut state: State, frame: FrameId, identity: FrameId) -> State {
        if state.last != Some(identity) {
            state.stack = self.stacks.push(state.stack, frame);
            state.last = Some(identity);
        }
        state
    }
}

fn treatments(
    raw: &Frames,
    rules: &Rules,
    scripts: &ScriptNames,
    out: &mut Frames,
) -> Vec<Treatment> {
    // Each class's stable name, the same with dots, its origin, and whether it is generated.
    let mut classes = HashMap::<NameId, (NameId, String, Origin, bool)>::default();
    let mut dotted = String::new();
    let treatment = |id| {
        let method: Method = raw[id];
        let (class, dotted_class, class_origin, generated) =
            classes.entry(method.class).or_insert_with(|| {
                let class = names::class(&raw[method.class]);
                let generated = class != raw[method.class];
                let class = scripts.rename(class);
                (
                    out.add_name(&class),
                    class.replace('/', "."),
                    Origin::of_class(&class),
                    generated,
                )
            });
        let name = &raw[method.name];
        let (class, name, origin) = match method.code {
            Code::Java => (*class, name, *class_origin),
            Code::Native => (NameId::EMPTY, names::function(name), Origin::Jvm),
            Code::Object | Code::Label => (*class, name, Origin::Other),
        };
        let action = match method.code {
            _ if name == DYNAMIC_INVOCATION => Action::Dynamic,
            Code::Java => {
                dotted.clear();
                dotted.extend([dotted_class, ".", name]);
                rules.action(&dotted, origin.is_users())
            }
            Code::Native => rules.action(name, false),
            Code::Object | Code::Label => Action::Keep,
        };
        let jvm_work = match method.code {
            Code::Native => JvmWork::of_function(name),
            Code::Label => name.parse().ok(),
            Code::Java | Code::Object => None,
        };
        let plain = Method {
            class,
            name: out.add_name(name),
            code: method.code,
            ..Method::default()
        };
        let full = Method {
            descriptor: out.add_name(&raw[method.descriptor]),
            modifiers: method.modifiers,
            hidden: method.hidden,
            ..plain
        };
        let identity = out.add_method(plain);
        Treatment {
            method: if full == plain {
                identity
            } else {
                out.add_method(full)
            },
            identity: out.add(Frame::of(identity)),
            generated: *generated,
            action,
            origin,
            jvm_work,
        }
    };
    raw.method_ids().map(treatment).collect()
}

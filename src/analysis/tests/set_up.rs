//! What tests set up, as their stacks show it.

use super::TestJvm;
use crate::analysis::attribute::spans::Span;
use crate::analysis::attribute::{Attribution, Location, ProcessView};
use crate::model::naming::{is_test_runner, simple_name};
use crate::model::{MethodId, StackId, spelled};

spelled! {
    Kind {
        SpringContext = "spring-context",
        Container = "container",
        Database = "database",
        Robolectric = "robolectric",
        Mocks = "mocks",
        /// A method that runs before each test.
        BeforeEach = "before-each",
    }
}

/// A class's simple name, and its method.
const FRAMES: [(Kind, &str); 6] = [
    (
        Kind::SpringContext,
        "DefaultCacheAwareContextLoaderDelegate.loadContextInternal SpringApplication.run",
    ),
    (
        Kind::Container,
        "GenericContainer.start ComposeContainer.start DockerComposeContainer.start",
    ),
    (
        Kind::Database,
        "Flyway.migrate Liquibase.update SchemaManagementToolCoordinator.process EmbeddedPostgres.<init> ScriptUtils.executeSqlScript",
    ),
    (
        Kind::Robolectric,
        "SandboxManager.getAndroidSandbox AndroidTestEnvironment.setUpApplicationState",
    ),
    (
        Kind::Mocks,
        "InlineBytecodeGenerator.mockClass SubclassBytecodeGenerator.mockClass JvmInlineInstrumentation.retransform",
    ),
    (
        Kind::BeforeEach,
        "TimeoutExtension.interceptBeforeEachMethod TestMethodTestDescriptor.invokeBeforeEachMethods \
        TestInvoker.runConfigMethods PlatformSpecRunner.runSetup RunBefores.invokeMethod",
    ),
];

/// A sample whose stack is cut can interrupt one context's start for this long.
const LONGEST_BREAK_US: i64 = 100_000;

/// A sample or a wait of a thread that runs tests.
pub struct Piece {
    pub thread: u64,
    pub time_us: i64,
    pub wall_us: i64,
    pub stack: StackId,
    pub class: Option<usize>,
    /// It loads classes; it does that or runs in the interpreter.
    pub is_loading: bool,
    pub is_cold: bool,
    pub is_wait: bool,
}

/// One time that something is set up. Brief ones in a row can look like one.
pub struct Bout {
    pub kind: Kind,
    pub span: Span,
    pub class: Option<usize>,
    /// Its time, without the loading of classes, which the first to use them pays.
    pub steady_us: i64,
    /// The project's outermost line under the frame that tells its kind, or else the innermost above.
    pub location: Option<Location>,
    pub stack: StackId,
}

#[derive(Clone, Copy, Default)]
pub struct State {
    pub is_in_runner: bool,
    pub kind: Option<Kind>,
    /// JUnit 4 runs the methods of a class and those of each test with the same frames.
    is_in_test: bool,
    own: StackId,
    /// The frame that told its kind.
    entry: StackId,
}

/// The state of each of a test JVM's stacks.
pub struct SetUps(Vec<State>);

impl SetUps {
    pub fn of(view: &ProcessView) -> Self {
        let (profile, frames) = (&view.process.profile, &view.process.profile.frames);
        let meaning = |id: MethodId| {
            let (class, name) = (&frames[frames[id].class], &frames[frames[id].name]);
            let is_it = |frame: &str| frame.split_once('.') == Some((simple_name(class), name));
            let kind = FRAMES
                .iter()
                .find(|(_, frames)| frames.split(' ').any(is_it));
            let is_junit_4 = simple_name(class) == "RunBefores";
            (
                is_test_runner(class),
                kind.map(|(kind, _)| *kind),
                is_it("ParentRunner.runLeaf"),
                is_junit_4,
            )
        };
        let methods = Vec::from_iter(frames.method_ids().map(meaning));
        let mut states = vec![State::default(); profile.stacks.count()];
        for (stack, node) in profile.stacks.iter() {
            let (is_runner, kind, is_test, is_junit_4) = methods[frames[node.frame].method.index()];
            let mut state = states[node.parent.index()];
            state.is_in_runner |= is_runner;
            state.is_in_test |= is_test;
            // What a method sets up says more than that it runs before each test.
            if kind.is_some()
                && state.kind.is_none_or(|outer| outer == Kind::BeforeEach)
                && (state.is_in_test || !is_junit_4)
            {
                (state.kind, state.own, state.entry) = (kind, view.stacks.of(stack).own, stack);
            } else if state.kind == Some(Kind::BeforeEach) && state.own == StackId::ROOT {
                state.own = view.stacks.of(stack).own;
            }
            states[stack.index()] = state;
        }
        Self(states)
    }

    pub fn at(&self, stack: StackId) -> State {
        self.0[stack.index()]
    }

    /// `pieces` are sorted by thread and time.
    pub fn bouts(&self, all: &Attribution, jvm: &TestJvm, pieces: &[Piece]) -> Vec<Bout> {
        let (mut bouts, mut previous) = (Vec::<Bout>::new(), None);
        for piece in pieces {
            let state = self.at(piece.stack);
            let Some(kind) = state.kind else {
                previous = previous
                    .filter(|(thread, _)| *thread == piece.thread)
                    .map(|(thread, _)| (thread, true));
                continue;
            };
            let steady_us = if piece.is_loading { 0 } else { piece.wall_us };
            let location = super::lines::own_line(all, jvm, state.own);
            let goes_on = |bout: &&mut Bout| {
                let is_unbroken = |(thread, was_broken): (u64, bool)| {
                    thread == piece.thread
                        && (!was_broken
                            || kind == Kind::SpringContext
                                && piece.time_us - bout.span.1 < LONGEST_BREAK_US)
                };
                (bout.kind, bout.class) == (kind, piece.class)
                    && previous.is_some_and(is_unbroken)
                    && (kind != Kind::BeforeEach || bout.location == location)
            };
            match bouts.last_mut().filter(goes_on) {
                Some(bout) => {
                    (bout.span.1, bout.steady_us) = (piece.time_us, bout.steady_us + steady_us)
                }
                None => bouts.push(Bout {
                    kind,
                    span: (piece.time_us - piece.wall_us, piece.time_us),
                    class: piece.class,
                    steady_us,
                    location,
                    // A stack is numbered after those that it begins with.
                    stack: state.entry.max(state.own),
                }),
            }
            previous = Some((piece.thread, false));
        }
        bouts
    }
}

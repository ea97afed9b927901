//! What tests wait for, and at which line of the project's.

use super::TestJvm;
use super::lines::own_line;
use super::set_up::{self, Piece, SetUps};
use crate::analysis::attribute::spans::{self, Span};
use crate::analysis::attribute::{Activity, Attribution, Location, pauses};
use crate::analysis::origin::Origin;
use crate::analysis::prediction::Totals;
use crate::model::naming::outer_class;
use crate::model::naming::{is_test_runner, simple_name};
use crate::model::timeline::{Wait, WaitState};
use crate::model::{StackId, spelled};

spelled! {
    /// Where a stack shows several, the earlier one here says more.
    What {
        Polling = "polling",
        Shutdown = "shutdown",
        Process = "process",
        Socket = "socket",
        Sleep = "sleep",
        /// A wait with a limit, which may have run out.
        Timeout = "timeout",
        Lock = "lock",
        Thread = "thread",
        System = "system",
    }
}

pub struct TestWait {
    pub what: What,
    pub span: Span,
    /// Without the time in which the JVM's other threads worked for it.
    pub thread_us: i64,
    /// No other thread did much meanwhile, so it did not wait for their work.
    pub is_idle: bool,
    pub location: Option<Location>,
    /// The innermost method below that line of a library, unless that is a general one such as Guava.
    pub library: Option<String>,
    /// It is a part of this.
    pub set_up: Option<set_up::Kind>,
    pub stack: StackId,
    thread: u64,
    class: Option<usize>,
}

impl TestWait {
    pub(super) fn piece(&self) -> Piece {
        Piece {
            thread: self.thread,
            time_us: self.span.0.midpoint(self.span.1),
            wall_us: self.thread_us,
            stack: self.stack,
            class: self.class,
            is_loading: false,
            is_cold: false,
            is_wait: true,
        }
    }
}

/// `work` has the times and CPU times of the samples of all Java threads.
pub(super) fn of_jvm(
    all: &Attribution,
    jvm: &TestJvm,
    set_ups: &SetUps,
    work: Vec<(i64, f64)>,
) -> Vec<TestWait> {
    let Some(process) = jvm.process else {
        return Vec::new();
    };
    let (view, work) = (&all.views[process], Totals::new(work));
    let (profile, pauses) = (&view.process.profile, pauses(view));
    let counted = |wait: &Wait| {
        let stack = *view.process.wait_stacks.get(wait.stack as usize)?;
        let span = spans::inside(spans::of_wait(wait), &[jvm.running]).next()?;
        let method = |frame| {
            let method = profile.frames.method_of(frame);
            (&profile.frames[method.class], &profile.frames[method.name])
        };
        let is_own = |class: &str| {
            all.recorded
                .sources
                .classes
                .contains_key(&outer_class(class).replace('/', "."))
        };
        let called = Vec::from_iter(
            profile
                .stacks
                .frames(stack)
                .map(method)
                .take_while(|(class, _)| !is_own(class)),
        );
        let is_library = |class: &str| {
            !matches!(
                Origin::of_class(class),
                Origin::Jdk | Origin::Kotlin | Origin::Groovy
            )
        };
        let innermost = called.iter().find(|(class, _)| is_library(class));
        let location = own_line(all, jvm, stack);
        // A runner waits for the threads on which it runs tests, and those tell more.
        let is_runners = innermost.is_some_and(|(class, _)| {
            is_test_runner(class) || location.is_none() && Origin::of_class(class) == Origin::Gradle
        });
        let info = view.stacks.of(stack);
        if is_runners || info.inner.has(Activity::WarmUp) {
            return None;
        }
        let has = |test: &dyn Fn(&str, &str) -> bool| {
            called.iter().any(|(class, name)| test(class, name))
        };
        let what = match wait.state {
            _ if has(&|class, _| {
                class.contains("/awaitility/") || simple_name(class) == "VerificationOverTimeImpl"
            }) =>
            {
                What::Polling
            }
            _ if has(&|_, name| {
                name.starts_with("awaitTermination") || name.starts_with("shutdown")
            }) =>
            {
                What::Shutdown
            }
            _ if info.inner.has(Activity::Process) => What::Process,
            _ if has(&|class, _| {
                class.starts_with("java/net/")
                    || class.starts_with("sun/nio/ch/") && !class.contains("File")
            }) =>
            {
                What::Socket
            }
            _ if info.inner.has(Activity::Sleep) => What::Sleep,
            WaitState::TimedWaiting => What::Timeout,
            WaitState::Blocked => What::Lock,
            WaitState::Waiting => What::Thread,
            WaitState::Native => What::System,
        };
        // A sleep ends no sooner for the work of other threads, and other tests' work is their own.
        let is_served = what != What::Sleep && jvm.is_serial();
        let (length, others_us) = (
            span.1 - span.0 - spans::overlap(span, &pauses),
            work.during(span) as i64,
        );
        let worked = if is_served { others_us } else { 0 };
        let library = called
            .iter()
            .find(|(class, _)| Origin::of_class(class) == Origin::User);
        (worked * 2 < length).then(|| TestWait {
            what,
            span,
            thread_us: length - worked,
            is_idle: others_us * 4 < length,
            library: library.map(|(class, name)| format!("{}.{name}", simple_name(class))),
            location,
            set_up: set_ups.at(stack).kind,
            stack,
            thread: wait.thread,
            class: jvm.class_at(all, span.0.midpoint(span.1), stack),
        })
    };
    (view
        .process
        .timeline
        .test_waits
        .iter()
        .flatten()
        .filter_map(counted))
    .collect()
}

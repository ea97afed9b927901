//! What all findings share: the evidence that is still unexplained, and when a cost stands out.

use super::Finding;
use super::gc_pressure::ChargedPauses;
use super::group::Group;
use crate::analysis::attribute::spans::{self, Span, micros};
use crate::analysis::attribute::{
    Attribution, Facts, Location, Moment, Owner, OwnerKind, Phase, Sign, Source,
};
use crate::analysis::report::millis;
use crate::profile::details::{Backend, Role};
use crate::profile::timeline::{Operation, OperationKind, Wait, WaitState};
use crate::profile::{FrameId, StackId};
use foldhash::HashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// A shorter stall in a system call is usually the scheduler's doing.
const BRIEF_STALL_US: i64 = 50_000;

/// What a cost must reach to be a finding.
#[derive(Clone, Copy)]
pub struct Bar {
    pub cost_ms: i64,
    /// Of the build's time, though `enough_ms` always does.
    pub percent: i64,
    pub enough_ms: i64,
    /// The part that neither a cold JVM nor a crowded machine explains.
    pub solid_ms: i64,
}

impl Bar {
    /// For what is a fault in itself.
    pub const FAULT: Self = Self {
        cost_ms: 300,
        percent: 2,
        enough_ms: 2_000,
        solid_ms: 200,
    };
    /// For work that every build does some of.
    pub const WORK: Self = Self {
        cost_ms: 500,
        percent: 3,
        enough_ms: 10_000,
        solid_ms: 300,
    };
}

pub struct Words {
    pub title: String,
    pub detail: Option<String>,
    pub advice: String,
}

type PlaceKey = (usize, FrameId, Option<usize>, Option<(usize, usize)>);

pub struct Case<'c, 'a> {
    pub all: &'c Attribution<'a>,
    pub findings: Vec<Finding>,
    /// The build's length or, where that is unknown, all time that was sampled.
    pub total_us: i64,
    /// The pauses that a finding about GC charges, and so no other does.
    pub paused: ChargedPauses,
    claimed: Vec<bool>,
    places: RefCell<HashMap<PlaceKey, Option<Rc<Location>>>>,
}

impl<'c, 'a> Case<'c, 'a> {
    pub fn new(all: &'c Attribution<'a>) -> Self {
        let sampled = || {
            all.moments
                .iter()
                .map(|moment| moment.cpu_us + moment.wait_us)
                .fold(0, i64::saturating_add)
        };
        let is_beside_the_point = |moment: &Moment| {
            let is_builds = matches!(
                all.views[moment.process].process.role,
                Role::Daemon | Role::Worker
            );
            let has_time =
                moment.running || moment.wait_us > 0 || matches!(moment.source, Source::Wait(_));
            !is_builds || !has_time || all.owners[moment.owner].kind == OwnerKind::Jvm
        };
        let mut case = Self {
            all,
            findings: Vec::new(),
            paused: ChargedPauses::default(),
            total_us: all
                .recorded
                .wall_ms
                .map_or_else(sampled, |ms| micros(ms.try_into().unwrap_or(i64::MAX))),
            claimed: all.moments.iter().map(is_beside_the_point).collect(),
            places: RefCell::default(),
        };
        case.paused = ChargedPauses::of(&case);
        case
    }

    /// The moments that no finding has explained, each with its index.
    pub fn open(&self) -> impl Iterator<Item = (usize, &'c Moment, Facts)> {
        let open = self
            .all
            .moments
            .iter()
            .enumerate()
            .filter(|(at, _)| !self.claimed[*at]);
        open.map(|(at, moment)| (at, moment, self.all.facts(moment)))
    }

    pub fn claim(&mut self, moments: impl IntoIterator<Item = usize>) {
        moments.into_iter().for_each(|at| self.claimed[at] = true);
    }

    pub fn in_task(&self, moment: &Moment) -> bool {
        moment.task.is_some() || self.all.facts(moment).all.has(Sign::InTask)
    }

    /// Settings, projects or tasks are being configured.
    pub fn is_configuring(&self, moment: &Moment) -> bool {
        let by_phase = matches!(
            moment.phase,
            Some(Phase::Init | Phase::Settings | Phase::Configuration | Phase::TaskGraph)
        );
        !self.in_task(moment)
            && (by_phase
                || self
                    .all
                    .facts(moment)
                    .all
                    .any(&[Sign::Configuring, Sign::Settings]))
    }

    pub fn enclosing(&self, moment: &Moment, kind: OperationKind) -> Option<&'a Operation> {
        let operations = &self.all.views[moment.process].operations;
        operations
            .enclosing(moment.operation, kind)
            .map(|at| &operations.all[at])
    }

    pub fn wait(&self, moment: &Moment) -> Option<&'a Wait> {
        match moment.source {
            Source::Wait(at) => Some(&self.all.views[moment.process].process.timeline.waits[at]),
            Source::Sample(_) => None,
        }
    }

    /// The stack as it was when it first showed this sign, if a script or plugin had led to that.
    pub fn caller(&self, moment: &Moment, sign: Sign) -> Option<StackId> {
        let stacks = &self.all.views[moment.process].stacks;
        let entry = stacks
            .of(moment.stack)
            .all
            .has(sign)
            .then(|| stacks.up_to(moment.stack, sign))?;
        (stacks.of(entry).code != StackId::ROOT).then_some(entry)
    }

    pub fn location(&self, moment: &Moment, stack: StackId) -> Option<Rc<Location>> {
        let view = &self.all.views[moment.process];
        let frame = view
            .stacks
            .profile
            .stacks
            .node(view.stacks.of(stack).own)?
            .frame;
        let mut places = self.places.borrow_mut();
        let place = places.entry((moment.process, frame, moment.operation, moment.task));
        place
            .or_insert_with(|| self.all.setting(moment).location(stack).map(Rc::new))
            .clone()
    }

    /// Its stack, cut after each frame that the user can edit, innermost first.
    pub fn own_frames(&self, moment: &Moment) -> impl Iterator<Item = StackId> {
        let stacks = &self.all.views[moment.process].stacks;
        let own = |stack| Some(stacks.of(stack).own).filter(|&own| own != StackId::ROOT);
        std::iter::successors(own(moment.stack), move |&stack| {
            own(stacks.profile.stacks.node(stack)?.parent)
        })
    }

    /// Every line of the user's on its stack, innermost first.
    pub fn locations(&self, moment: &Moment) -> impl Iterator<Item = Rc<Location>> {
        (self.own_frames(moment)).filter_map(move |stack| self.location(moment, stack))
    }

    /// Its own time or, where Gradle waits for its other threads, the whole wait.
    pub fn held(&self, moment: &Moment) -> impl Iterator<Item = Span> {
        let whole = self
            .wait(moment)
            .filter(|_| self.all.facts(moment).inner.has(Sign::Handoff))
            .map(|wait| {
                (
                    micros(wait.start_ms),
                    micros(wait.end_ms.max(wait.start_ms)),
                )
            });
        whole.into_iter().chain(
            self.all
                .spans_of(moment)
                .iter()
                .copied()
                .filter(move |_| whole.is_none()),
        )
    }

    pub fn time_us(&self, moment: &Moment) -> i64 {
        self.held(moment).map(|(start, end)| end - start).sum()
    }

    /// The wall time that these moments cost.
    pub fn spans(&self, moments: &[usize]) -> Vec<Span> {
        let unpaused = |&at: &usize| {
            let moment = &self.all.moments[at];
            let paused = self.paused.stopping(moment);
            (self.held(moment)).flat_map(move |span| spans::outside(span, paused))
        };
        spans::union(moments.iter().flat_map(unpaused).collect())
    }

    /// The part of its time that a warm daemon on an idle machine would have spent too.
    pub fn solid_us(&self, moment: &Moment) -> i64 {
        let (facts, details) = (
            self.all.facts(moment),
            &self.all.views[moment.process].process.details,
        );
        let time = self.time_us(moment);
        if facts.inner.has(Sign::WarmUp)
            && !facts
                .inner
                .any(&[Sign::FileLock, Sign::Network, Sign::HostName])
        {
            return 0;
        }
        if let Some(wait) = self.wait(moment) {
            let is_meant = facts.inner.any(&[
                Sign::Sleep,
                Sign::Process,
                Sign::Network,
                Sign::Read,
                Sign::Walk,
            ]);
            let is_noise = time < BRIEF_STALL_US
                && !is_meant
                && (wait.state == WaitState::Native || facts.inner.has(Sign::Gradle));
            return if is_noise { 0 } else { moment.wait_us };
        }
        // Flight Recorder's CPU time leaves out native code.
        let cpu = if details.backend == Some(Backend::Jfr) {
            moment.cpu_us.max(time / 2)
        } else {
            moment.cpu_us
        };
        let is_interpreted = details.new_daemon == Some(true) && facts.inner.has(Sign::Gradle);
        moment.wait_us + if is_interpreted { cpu / 2 } else { cpu }
    }

    pub fn is_costly(&self, cost_us: i64, bar: Bar) -> bool {
        cost_us
            >= (self.total_us / 100 * bar.percent).clamp(bar.cost_ms * 1000, bar.enough_ms * 1000)
    }

    pub fn stands_out(&self, group: &Group, bar: Bar) -> bool {
        let solid = group
            .moments
            .iter()
            .map(|&at| self.solid_us(&self.all.moments[at]))
            .fold(0, i64::saturating_add);
        solid >= bar.solid_ms * 1000
            && self.is_costly(spans::length(&self.spans(&group.moments)), bar)
    }

    /// The percentage of the group's time whose moments pass the test.
    pub fn percent(&self, group: &Group, test: impl Fn(&Moment, Facts) -> bool) -> i64 {
        let (mut part, mut whole) = (0.0, 0.0);
        for moment in group.moments.iter().map(|&at| &self.all.moments[at]) {
            let time = self.time_us(moment) as f64;
            whole += time;
            part += if test(moment, self.all.facts(moment)) {
                time
            } else {
                0.0
            };
        }
        (part * 100.0 / f64::max(whole, 1.0)).round() as i64
    }

    /// As `percent`, of the time that is not a JVM's warming up.
    pub fn warm_percent(&self, group: &Group, test: impl Fn(Facts) -> bool) -> i64 {
        let is_warm = |facts: Facts| !facts.inner.has(Sign::WarmUp);
        self.percent(group, |_, facts| is_warm(facts) && test(facts)) * 100
            / self.percent(group, |_, facts| is_warm(facts)).max(1)
    }

    pub fn report(&mut self, id: &'static str, group: Group, words: Words) {
        let cost_us = spans::length(&self.spans(&group.moments));
        self.report_at_cost(id, group, cost_us, words);
    }

    pub fn report_at_cost(
        &mut self,
        id: &'static str,
        mut group: Group,
        cost_us: i64,
        words: Words,
    ) {
        group.moments.sort_unstable();
        group.moments.dedup();
        self.claim(group.moments.iter().copied());
        let (stack, Owner { kind, name }) = (self.costliest_stack(&group), group.owner);
        self.findings.push(Finding {
            id,
            title: words.title,
            owner: name,
            owner_kind: kind,
            location: group.location,
            cost_ms: millis(cost_us),
            detail: words.detail,
            advice: words.advice,
            stack,
            evidence: group.moments,
        });
    }
}

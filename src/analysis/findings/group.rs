//! Sorts events by the place that is to blame for them.

use super::threshold::Threshold;
use crate::analysis::attribute::spans::total;
use crate::analysis::attribute::{Activity, Attribution, EventRef, Location, Owner, OwnerKind};
use crate::analysis::declarations::Block;
use crate::model::StackId;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// The lines of one loop lie no further apart than this.
pub const NEAR_LINES: u32 = 4;
/// Shorter waits on neighbouring lines are the steps of one loop.
const LONG_WAIT_US: i64 = 200_000;
/// A line that costs this much can be a fault of its own.
const COSTLY_LINE_US: i64 = 300_000;

/// The same line in fewer files is as likely to be separate faults.
const MANY_FILES: usize = 3;
/// Every script does a little of most things, so a smaller cost is no part of a spread-out fault.
const LEAST_PART_US: i64 = 15_000;

/// An event, and the part of its stack that is to blame.
pub type Suspect<'a> = (EventRef<'a>, StackId);

/// Blames the event's whole stack.
pub fn suspect(event: EventRef) -> Suspect {
    (event, event.stack)
}

/// Blames the code that began this activity.
pub fn caller_of(activity: Activity) -> impl Fn(EventRef) -> Option<Suspect> {
    move |event| Some((event, event.caller(activity)?))
}

/// The events of one possible finding.
#[derive(Clone)]
pub struct Group<'a> {
    pub owner: Owner,
    pub location: Option<Location>,
    /// How many owners of its kind went through the place; `owner` is the costliest.
    pub owners: usize,
    /// In how many files the same is done; `location` is the costliest.
    pub files: usize,
    /// All its lines, where it has a location.
    lines: Vec<u32>,
    pub events: Vec<EventRef<'a>>,
}

impl<'a> Group<'a> {
    pub fn new(owner: Owner, events: impl IntoIterator<Item = EventRef<'a>>) -> Self {
        Self {
            owner,
            location: None,
            owners: 1,
            files: 1,
            lines: Vec::new(),
            events: events.into_iter().collect(),
        }
    }

    /// One group, under its costliest owner.
    pub fn of_all(events: Vec<EventRef<'a>>) -> Self {
        let owners = events
            .iter()
            .map(|&event| (event, event.all.owners[event.owner].clone()));
        Self {
            owners: 1,
            ..Self::under_costliest(owners)
        }
    }

    /// One group for all that make the same mistake, at the costliest's line.
    pub fn joined(mut groups: Vec<Self>) -> Option<Self> {
        groups.sort_by_cached_key(Self::thread_us);
        let mut costliest = groups.pop()?;
        costliest.owners += groups.len();
        (costliest.events).extend(groups.into_iter().flat_map(|group| group.events));
        Some(costliest)
    }

    fn under_costliest(events: impl IntoIterator<Item = (EventRef<'a>, Owner)>) -> Self {
        let (mut group, mut times) = (Self::new(Owner::gradle(), []), BTreeMap::<_, i64>::new());
        for (event, owner) in events {
            group.events.push(event);
            let time = times.entry(owner).or_default();
            *time = time.saturating_add(event.wall_us());
        }
        if let Some((owner, _)) = times.iter().max_by_key(|(_, time)| **time) {
            group.owners = times
                .keys()
                .filter(|other| other.kind == owner.kind)
                .count();
            group.owner = owner.clone();
        }
        group
    }

    /// The subject of a sentence.
    pub fn subject(&self) -> String {
        match (self.owner.kind, self.owners) {
            _ if self.files > 1 => format!("Code in {} files", self.files),
            (OwnerKind::Task, 1) => format!("Task {}", self.owner.name),
            (OwnerKind::Task, count) => format!("Code that {count} tasks share"),
            (OwnerKind::Plugin, _) => format!("Plugin {}", self.owner.name),
            (OwnerKind::Transform, _) => format!("Transform {}", self.owner.name),
            (OwnerKind::Script, _) => "A script".to_owned(),
            (OwnerKind::Gradle | OwnerKind::Jvm, _) => "Gradle".to_owned(),
        }
    }

    /// Moves the blame to this line. A task stays the owner of its time.
    pub fn pointed_at(mut self, all: &Attribution, place: Option<Location>) -> Self {
        if let Some(place) = place {
            let owner = all
                .owner_of_file(&place.path)
                .filter(|_| self.owner.kind != OwnerKind::Task);
            self.owner = owner.unwrap_or(self.owner);
            (self.lines, self.location) = (vec![place.line], Some(place));
        }
        self
    }

    /// The sum of its events' wall times, in which two threads at once count twice.
    pub fn thread_us(&self) -> i64 {
        total(self.events.iter().map(|event| event.wall_us()))
    }

    /// The percentage of its time whose events pass the test.
    pub fn percent(&self, test: impl Fn(EventRef<'a>) -> bool) -> i64 {
        let passed = total(
            self.events
                .iter()
                .filter(|event| test(**event))
                .map(|event| event.wall_us()),
        );
        (passed as f64 * 100.0 / self.thread_us().max(1) as f64).round() as i64
    }

    pub fn is_mostly(&self, test: impl Fn(EventRef<'a>) -> bool) -> bool {
        self.percent(test) > 50
    }

    /// As `percent`, of the time that is not a JVM's warming up.
    pub fn warm_percent(&self, test: impl Fn(EventRef<'a>) -> bool) -> i64 {
        let is_warm = |event: EventRef| !event.calls(Activity::WarmUp);
        self.percent(|event| is_warm(event) && test(event)) * 100 / self.percent(is_warm).max(1)
    }

    /// The line of the user's that most of its time goes through.
    pub fn hottest_line(&self) -> Option<Location> {
        let lines = by_line(self.events.iter().copied().map(suspect));
        lines
            .into_iter()
            .filter(|line| line.location.is_some())
            .max_by_key(Self::thread_us)?
            .location
    }

    pub fn places(&self) -> impl Iterator<Item = Location> {
        let lines = self.location.iter().cycle().zip(&self.lines);
        lines.map(|(place, &line)| Location {
            line,
            ..place.clone()
        })
    }

    /// Whether one of these blocks starts at most `reach` lines from a line of the group.
    pub fn is_near(&self, blocks: &[Block], reach: u32) -> bool {
        let starts = || blocks.iter().map(|block| &block.start);
        (self.places()).any(|own| {
            starts().any(|other| other.path == own.path && other.line.abs_diff(own.line) <= reach)
        })
    }

    /// Takes in the next group, if its lines follow. Otherwise gives it back.
    pub fn absorb(&mut self, mut next: Self) -> Option<Self> {
        if !self.is_followed_by(&next) {
            return Some(next);
        }
        self.lines.append(&mut next.lines);
        self.events.append(&mut next.events);
        None
    }

    fn is_followed_by(&self, next: &Self) -> bool {
        let ends = self.places().last().zip(next.places().next());
        self.owner == next.owner
            && ends.is_some_and(|(a, b)| a.path == b.path && a.line.abs_diff(b.line) <= NEAR_LINES)
    }
}

/// A group for each line, or for each owner where there is no line.
pub fn by_line<'a>(suspects: impl Iterator<Item = Suspect<'a>>) -> Vec<Group<'a>> {
    let mut places: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (event, blamed) in suspects {
        let owner = event.owner_at(blamed);
        let place = event.location(blamed).ok_or_else(|| owner.clone());
        places.entry(place).or_default().push((event, owner));
    }
    let group = |(place, events): (Result<&Location, _>, _)| Group {
        lines: place.iter().map(|place| place.line).collect(),
        location: place.ok().cloned(),
        ..Group::under_costliest(events)
    };
    places.into_iter().map(group).collect()
}

/// As `by_line`, with neighbouring lines joined under the costliest. Lines that each wait for long
/// are faults of their own.
pub fn by_place<'a>(suspects: impl Iterator<Item = Suspect<'a>>) -> Vec<Group<'a>> {
    let mut joined: Vec<(Group, i64, bool)> = Vec::new();
    for mut group in by_line(suspects) {
        let time = group.thread_us();
        let waits = time > COSTLY_LINE_US && group.is_mostly(|event| event.wait_us > LONG_WAIT_US);
        match joined.last_mut() {
            Some((last, most, last_waits))
                if last.is_followed_by(&group)
                    && !(waits && *most > COSTLY_LINE_US
                        || *last_waits && time > COSTLY_LINE_US) =>
            {
                if time > *most {
                    (last.location, last.owners, *most, *last_waits) =
                        (group.location, group.owners, time, waits);
                }
                last.lines.append(&mut group.lines);
                last.events.append(&mut group.events);
            }
            _ => joined.push((group, time, waits)),
        }
    }
    joined.into_iter().map(|(group, ..)| group).collect()
}

/// Joins groups in different files that do the same: costly ones whose lines read alike, and
/// small ones that mostly sleep, mostly wait otherwise, or mostly compute.
pub fn across_files<'a>(
    groups: Vec<Group<'a>>,
    is_costly: impl Fn(&Group) -> bool,
) -> Vec<Group<'a>> {
    let (mut alike, mut result) = (BTreeMap::<_, Vec<Group>>::new(), Vec::new());
    for group in groups {
        let text = |place: &Location| {
            let sources = &group.events[0].all.recorded.sources;
            sources.line(&place.path, place.line).map(str::trim)
        };
        let sleeps = || group.is_mostly(|event| event.calls(Activity::Sleep));
        // Waits are polled, so a short sleep can look shorter still.
        let is_part = || {
            sleeps() || total(group.events.iter().map(|event| event.steady_us())) >= LEAST_PART_US
        };
        let kind = || {
            [
                sleeps(),
                group.is_mostly(|event| event.running),
                group.owner.kind == OwnerKind::Task,
            ]
        };
        let key = match &group.location {
            Some(place) if is_costly(&group) => text(place).map(Ok),
            Some(_) if is_part() => Some(Err(kind())),
            _ => None,
        };
        match key {
            Some(key) => alike.entry(key).or_default().push(group),
            None => result.push(group),
        }
    }
    for mut groups in alike.into_values() {
        let files: HashSet<_> = groups
            .iter()
            .filter_map(|group| Some(group.location.as_ref()?.path.clone()))
            .collect();
        groups.sort_by_cached_key(Group::thread_us);
        if files.len() >= MANY_FILES
            && let Some(mut costliest) = groups.pop()
        {
            costliest.files = files.len();
            costliest
                .events
                .extend(groups.drain(..).flat_map(|group| group.events));
            groups.push(costliest);
        }
        result.append(&mut groups);
    }
    result
}

/// As `by_place`, for time on a core: a busy loop and the helpers that it calls are one fault.
pub fn by_loop<'a>(suspects: impl Iterator<Item = Suspect<'a>>) -> Vec<Group<'a>> {
    let mut groups = by_place(suspects);
    let own_work = |group: &Group| {
        let running = group
            .events
            .iter()
            .filter(|event| event.running && event.steady_us() > 0);
        total(running.map(|event| event.wall_us()))
    };
    let times: Vec<_> = groups.iter().map(own_work).collect();
    let callers = calling_loops(&groups, &times);
    let calls =
        || (callers.iter().enumerate()).filter_map(|(callee, caller)| Some(((*caller)?, callee)));
    let mut totals = times.clone();
    calls()
        .for_each(|(caller, callee)| totals[caller] = totals[caller].saturating_add(times[callee]));
    let mut homes: Vec<_> = (0..groups.len()).collect();
    for (caller, callee) in calls() {
        let (mut kept, mut gone) = (homes[caller], homes[callee]);
        // Among many like helpers, the line to show is the loop's.
        if times[gone] > times[kept].max(totals[caller] / 3) {
            (kept, gone) = (gone, kept);
        }
        let moved = std::mem::take(&mut groups[gone].events);
        groups[kept].events.extend(moved);
        (homes.iter_mut().filter(|home| **home == gone)).for_each(|home| *home = kept);
    }
    groups.retain(|group| !group.events.is_empty());
    groups
}

/// For each group, the one whose loop calls it. `times` are the groups' own work.
fn calling_loops(groups: &[Group], times: &[i64]) -> Vec<Option<usize>> {
    let mut by_line = HashMap::default();
    for (index, group) in groups.iter().enumerate() {
        by_line.extend(group.places().map(|place| (place, index)));
    }
    let usual_caller = |callee: usize, is_loop: &dyn Fn(usize) -> bool| {
        let nearest = |event: &EventRef| {
            let mut callers = event
                .locations()
                .filter_map(|place| by_line.get(place).copied());
            callers.find(|&caller| caller != callee && is_loop(caller))
        };
        let events = &groups[callee].events;
        let mut callers: Vec<_> = events
            .iter()
            .step_by(events.len().div_ceil(50))
            .map(nearest)
            .collect();
        callers.sort_unstable();
        callers[callers.len() / 2]
    };
    let busy: Vec<_> = (0..groups.len())
        .filter(|&at| times[at] > groups[at].thread_us() / 2)
        .collect();
    let mut callers = vec![None; groups.len()];
    for &callee in &busy {
        // A line that only calls, as the head of a block does, joins nothing.
        callers[callee] = usual_caller(callee, &|caller| {
            let both = times[caller].saturating_add(times[callee]);
            times[caller] > both / 8 && both > COSTLY_LINE_US
        });
    }
    // A loop takes all its small helpers or none, so that chance does not split one fault in two.
    let loops: HashSet<usize> = callers.iter().flatten().copied().collect();
    for callee in busy {
        if !loops.is_empty()
            && callers[callee].is_none()
            && times[callee] < Threshold::WORK.cost_ms * 1000
        {
            callers[callee] = usual_caller(callee, &|caller| loops.contains(&caller));
        }
    }
    callers
}

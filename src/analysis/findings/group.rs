//! Sorts evidence by the place that is to blame for it.

use super::case::{Bar, Case};
use crate::analysis::attribute::{Location, Moment, Owner, OwnerKind};
use crate::profile::StackId;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// The lines of one loop lie no further apart than this.
pub const NEAR_LINES: u32 = 4;
/// Shorter waits on neighbouring lines are the steps of one loop.
const LONG_WAIT_US: i64 = 200_000;
/// A line that costs this much can be a fault of its own.
const COSTLY_LINE_US: i64 = 300_000;

/// The evidence for one finding.
#[derive(Clone)]
pub struct Group {
    pub owner: Owner,
    pub location: Option<Location>,
    /// How many owners of its kind went through the place; `owner` is the costliest.
    pub owners: usize,
    /// All its lines, where it has a location.
    pub lines: Vec<u32>,
    pub moments: Vec<usize>,
}

impl Group {
    pub fn new(owner: Owner, moments: Vec<usize>) -> Self {
        Self {
            owner,
            location: None,
            owners: 1,
            lines: Vec::new(),
            moments,
        }
    }

    /// The subject of a sentence.
    pub fn who(&self) -> String {
        match (self.owner.kind, self.owners) {
            (OwnerKind::Task, 1) => format!("Task {}", self.owner.name),
            (OwnerKind::Task, count) => format!("Code that {count} tasks share"),
            (OwnerKind::Plugin, _) => format!("Plugin {}", self.owner.name),
            (OwnerKind::Transform, _) => format!("Transform {}", self.owner.name),
            (OwnerKind::Script, _) => "A script".to_owned(),
            (OwnerKind::Gradle | OwnerKind::Jvm, _) => "Gradle".to_owned(),
        }
    }

    /// What to add to advice that the user can't follow in their own files.
    pub fn if_foreign(&self) -> &'static str {
        match (self.owner.kind, &self.location) {
            (OwnerKind::Plugin, None) => {
                " If the plugin is not yours, look for a setting or a newer version, or send its authors this stack."
            }
            _ => "",
        }
    }

    fn places(&self) -> impl Iterator<Item = Location> {
        let lines = self.location.iter().cycle().zip(&self.lines);
        lines.map(|(place, &line)| Location {
            line,
            ..place.clone()
        })
    }

    fn is_near(&self, other: &Self) -> bool {
        let same_file = self
            .location
            .as_ref()
            .zip(other.location.as_ref())
            .is_some_and(|(a, b)| a.path == b.path);
        same_file
            && self.owner == other.owner
            && other.lines[0].abs_diff(self.lines[self.lines.len() - 1]) <= NEAR_LINES
    }
}

impl Case<'_, '_> {
    /// A group for each line, or for each owner where there is no line. A suspect is a moment and
    /// the part of its stack that is to blame.
    pub fn by_line(&self, suspects: impl Iterator<Item = (usize, StackId)>) -> Vec<Group> {
        let mut places: BTreeMap<_, (Vec<usize>, BTreeMap<Owner, i64>)> = BTreeMap::new();
        for (at, blamed) in suspects {
            let moment = &self.all.moments[at];
            let owner = self.all.setting(moment).owner(blamed);
            let (moments, owners) = places
                .entry(self.location(moment, blamed).ok_or_else(|| owner.clone()))
                .or_default();
            moments.push(at);
            let time = owners.entry(owner).or_default();
            *time = time.saturating_add(self.time_us(moment));
        }
        let group = |(place, (moments, owners)): (
            Result<std::rc::Rc<Location>, _>,
            (_, BTreeMap<Owner, i64>),
        )| {
            let location = place.ok().map(|place| (*place).clone());
            let lines = location.iter().map(|place| place.line).collect();
            let owner = owners.iter().max_by_key(|(_, time)| **time)?.0.clone();
            let count = owners
                .keys()
                .filter(|other| other.kind == owner.kind)
                .count();
            Some(Group {
                owner,
                location,
                owners: count,
                lines,
                moments,
            })
        };
        places.into_iter().filter_map(group).collect()
    }

    /// As `by_line`, with neighbouring lines joined under the costliest. Lines that each wait for
    /// long are faults of their own.
    pub fn by_place(&self, suspects: impl Iterator<Item = (usize, StackId)>) -> Vec<Group> {
        let mut joined: Vec<(Group, i64, bool)> = Vec::new();
        for mut group in self.by_line(suspects) {
            let time = self.thread_time(&group.moments);
            let waits = time > COSTLY_LINE_US
                && self.percent(&group, |moment, _| moment.wait_us > LONG_WAIT_US) > 50;
            match joined.last_mut() {
                Some((last, most, last_waits))
                    if last.is_near(&group)
                        && !(waits && *most > COSTLY_LINE_US
                            || *last_waits && time > COSTLY_LINE_US) =>
                {
                    if time > *most {
                        (last.location, last.owners, *most, *last_waits) =
                            (group.location, group.owners, time, waits);
                    }
                    last.lines.append(&mut group.lines);
                    last.moments.append(&mut group.moments);
                }
                _ => joined.push((group, time, waits)),
            }
        }
        joined.into_iter().map(|(group, ..)| group).collect()
    }

    /// As `by_place`, for time on a core: a busy loop and the helpers that it calls are one fault.
    pub fn by_work(&self, suspects: impl Iterator<Item = (usize, StackId)>) -> Vec<Group> {
        let mut groups = self.by_place(suspects);
        let own_work = |group: &Group| {
            let moments = group.moments.iter().map(|&at| &self.all.moments[at]);
            let running = moments.filter(|moment| moment.running && self.solid_us(moment) > 0);
            running
                .map(|moment| self.time_us(moment))
                .fold(0, i64::saturating_add)
        };
        let times: Vec<_> = groups.iter().map(own_work).collect();
        let callers = self.calling_loops(&groups, &times);
        let mut totals = times.clone();
        for (caller, time) in callers.iter().zip(&times) {
            if let Some(caller) = *caller {
                totals[caller] = totals[caller].saturating_add(*time);
            }
        }
        let mut homes: Vec<_> = (0..groups.len()).collect();
        for (callee, caller) in callers.into_iter().enumerate() {
            let Some(caller) = caller else {
                continue;
            };
            let (mut kept, mut gone) = (homes[caller], homes[callee]);
            // Among many like helpers, the line to show is the loop's.
            if times[gone] > times[kept].max(totals[caller] / 3) {
                (kept, gone) = (gone, kept);
            }
            let moved = std::mem::take(&mut groups[gone].moments);
            groups[kept].moments.extend(moved);
            homes
                .iter_mut()
                .filter(|home| **home == gone)
                .for_each(|home| *home = kept);
        }
        groups.retain(|group| !group.moments.is_empty());
        groups
    }

    /// For each group, the one whose loop calls it. `times` are the groups' own work.
    fn calling_loops(&self, groups: &[Group], times: &[i64]) -> Vec<Option<usize>> {
        let mut by_line = HashMap::default();
        for (index, group) in groups.iter().enumerate() {
            by_line.extend(group.places().map(|place| (place, index)));
        }
        let caller_of = |callee: usize, is_loop: &dyn Fn(usize) -> bool| {
            let moments = &groups[callee].moments;
            let nearest = |&at: &usize| {
                let mut places = self.locations(&self.all.moments[at]);
                places.find_map(|place| {
                    by_line
                        .get(&*place)
                        .copied()
                        .filter(|&caller| caller != callee && is_loop(caller))
                })
            };
            let some = moments.iter().step_by(moments.len().div_ceil(50));
            let mut callers: Vec<_> = some.map(nearest).collect();
            callers.sort_unstable();
            callers[callers.len() / 2]
        };
        // A line that only calls, as the head of a block does, joins nothing.
        let works_too = |callee: usize| {
            caller_of(callee, &|caller| {
                let both = times[caller].saturating_add(times[callee]);
                times[caller] > both / 8 && both > COSTLY_LINE_US
            })
        };
        let is_busy = |&at: &usize| times[at] > self.thread_time(&groups[at].moments) / 2;
        let busy: Vec<_> = (0..groups.len()).filter(is_busy).collect();
        let mut callers = vec![None; groups.len()];
        for &callee in &busy {
            callers[callee] = works_too(callee);
        }
        // A loop takes all its small helpers or none, lest chance split one fault in two.
        let loops: HashSet<usize> = callers.iter().flatten().copied().collect();
        if loops.is_empty() {
            return callers;
        }
        for callee in busy {
            if callers[callee].is_none() && times[callee] < Bar::WORK.cost_ms * 1000 {
                callers[callee] = caller_of(callee, &|caller| loops.contains(&caller));
            }
        }
        callers
    }

    /// One group, under its costliest owner.
    pub fn as_one(&self, moments: Vec<usize>) -> Group {
        let mut times: BTreeMap<&Owner, i64> = BTreeMap::new();
        for moment in moments.iter().map(|&at| &self.all.moments[at]) {
            let time = times.entry(&self.all.owners[moment.owner]).or_default();
            *time = time.saturating_add(self.time_us(moment));
        }
        let owner = times
            .into_iter()
            .max_by_key(|(_, time)| *time)
            .map(|(owner, _)| owner.clone());
        Group::new(owner.unwrap_or_else(Owner::gradle), moments)
    }

    pub fn thread_time(&self, moments: &[usize]) -> i64 {
        moments
            .iter()
            .map(|&at| self.time_us(&self.all.moments[at]))
            .fold(0, i64::saturating_add)
    }

    /// Gives each group the rest of the time under its lines, since that goes with the fault.
    pub fn widened(&self, mut groups: Vec<Group>, fits: impl Fn(&Moment) -> bool) -> Vec<Group> {
        let mut taken = vec![false; self.all.moments.len()];
        let mut by_line = HashMap::default();
        for (index, group) in groups.iter().enumerate() {
            group.moments.iter().for_each(|&at| taken[at] = true);
            for place in group.places() {
                // The head of the loop around it.
                let head = Location {
                    line: place.line - 1,
                    ..place.clone()
                };
                by_line.insert(place, index);
                by_line.entry(head).or_insert(index);
            }
        }
        let mut rests = vec![Vec::new(); groups.len()];
        for (at, moment, _) in self
            .open()
            .filter(|(at, moment, _)| !by_line.is_empty() && !taken[*at] && fits(moment))
        {
            if let Some(&index) = self
                .locations(moment)
                .find_map(|place| by_line.get(&*place))
            {
                rests[index].push(at);
            }
        }
        for (group, rest) in groups.iter_mut().zip(rests) {
            group.moments.extend(rest);
        }
        groups
    }

    /// The unexplained moments on or under the lines around a place.
    pub fn near(&self, place: &Location) -> Vec<usize> {
        let is_near = |other: &Location| {
            other.path == place.path && other.line.abs_diff(place.line) <= NEAR_LINES
        };
        self.open()
            .filter(|(_, moment, _)| self.locations(moment).any(|other| is_near(&other)))
            .map(|(at, ..)| at)
            .collect()
    }
}

/// `4,210`.
pub fn counted(number: usize) -> String {
    crate::analysis::words::count(number as u64)
}

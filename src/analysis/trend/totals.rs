//! Groups and adds up summaries.

use super::RecurringKind::{Finding, Root};
use super::{
    CategoryTotal, Day, Likeness, OwnerTotal, Period, Point, Question, Recurring, Series, Split,
    Step, Trend, steps,
};
use crate::model::history::{HistoryEntry, Share, has_failed};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::ops::Range;

/// The builds of one folder.
pub struct Source {
    pub name: String,
    pub builds: Vec<HistoryEntry>,
}

/// A build, and its source's name where there are several.
type Placed<'a> = (&'a HistoryEntry, Option<&'a str>);

/// A build that is in several sources counts once.
pub fn trend(sources: &[Source], question: &Question) -> Trend {
    let mut placed: Vec<Placed> = Vec::new();
    for source in sources {
        let name = (sources.len() > 1).then_some(&*source.name);
        let asked = |build: &&HistoryEntry| Some(build.started) >= question.since;
        placed.extend(source.builds.iter().filter(asked).map(|one| (one, name)));
    }
    placed.sort_by_key(|&(build, _)| (build.started, &build.id, Reverse(build.extent())));
    if sources.len() > 1 {
        let mut seen = HashSet::default();
        placed.retain(|(build, _)| seen.insert(&build.id));
    }
    let builds: Vec<_> = placed.iter().map(|(build, _)| *build).collect();
    let week_start = question.week_start();
    let week = &builds[builds.partition_point(|build| build.started < week_start)..];
    let ((total, week), ((series, steps), recurring)) = rayon::join(
        || rayon::join(|| period(&builds), || period(week)),
        || rayon::join(|| series(&placed, &question.by), || recurring(&builds)),
    );
    let trend = Trend {
        since: question.since,
        total,
        week,
        days: days(&builds, question),
        series,
        steps,
        recurring,
        notes: Vec::new(),
    };
    trend.sorted()
}

fn period(builds: &[&HistoryEntry]) -> Period {
    let totals = |shares: fn(&HistoryEntry) -> &[Share]| {
        let mut totals = HashMap::<&str, u64>::default();
        for share in builds.iter().flat_map(|build| shares(build)) {
            let total = totals.entry(&share.name).or_default();
            *total = total.saturating_add(share.wall_ms);
        }
        (totals.into_iter()).map(|(name, total_ms)| (name.to_owned(), total_ms))
    };
    Period {
        builds: builds.len() as u64,
        total_ms: (builds.iter().map(|build| build.wall_ms)).fold(0, u64::saturating_add),
        breakdown: totals(|build| &build.categories)
            .map(|(category, total_ms)| CategoryTotal { category, total_ms })
            .collect(),
        owners: totals(|build| &build.owners)
            .map(|(owner, total_ms)| OwnerTotal { owner, total_ms })
            .collect(),
    }
}

fn days(builds: &[&HistoryEntry], question: &Question) -> Vec<Day> {
    let mut days = HashMap::default();
    for build in builds {
        let date = question.zone.to_datetime(build.started).date();
        let day = days.entry(date).or_insert(Day {
            date,
            builds: 0,
            total_ms: 0,
        });
        day.builds += 1;
        day.total_ms = day.total_ms.saturating_add(build.wall_ms);
    }
    days.into_values().collect()
}

fn series(placed: &[Placed], by: &[Split]) -> (Vec<Series>, Vec<Step>) {
    let mut groups = HashMap::<_, Vec<Placed>>::default();
    for &(one, source) in placed {
        let splits = [
            (Split::Role, &one.host_role),
            (Split::Branch, &one.branch),
            (Split::Host, &one.host),
        ]
        .map(|(split, value)| value.as_ref().filter(|_| by.contains(&split)));
        let what = (&one.project, &one.tasks, one.kind);
        let how = (
            one.cold,
            one.work(),
            has_failed(one.kind, one.outcome, one.work()),
        );
        (groups.entry((what, how, splits)).or_default()).push((one, source));
    }
    let (mut all, mut found) = (Vec::new(), Vec::new());
    for (((project, tasks, kind), (cold, work, failed), splits), builds) in groups {
        let [host_role, branch, host] = splits.map(|value| value.cloned());
        let likeness = Likeness {
            project: project.clone(),
            tasks: tasks.clone(),
            kind,
            cold,
            work,
            failed,
            host_role,
            branch,
            host,
        };
        let points: Vec<_> = builds.iter().map(point).collect();
        let wall_ms: Vec<_> = points.iter().map(|point| point.wall_ms).collect();
        let owners = |range: Range<usize>| -> Vec<_> {
            builds[range].iter().map(|(one, _)| &*one.owners).collect()
        };
        for change in steps::find(if failed { &[] } else { &wall_ms }) {
            let [before, after] = change.around().map(owners);
            let pair = [&points[change.at - 1], &points[change.at]];
            found.push(Step::new(all.len(), &change, pair, [&before, &after]));
        }
        all.push(Series::new(likeness, &wall_ms, points));
    }
    (all, found)
}

fn point(&(build, source): &Placed) -> Point {
    Point {
        id: build.id.clone(),
        build: build.build,
        started: build.started,
        wall_ms: build.wall_ms,
        commit: build.commit.clone(),
        source: source.map(str::to_owned),
    }
}

fn recurring(builds: &[&HistoryEntry]) -> Vec<Recurring> {
    let mut all = HashMap::default();
    for (at, build) in builds.iter().enumerate() {
        let findings =
            (build.findings.iter()).map(|one| (Finding, &one.id, &one.owner, one.cost_ms, true));
        let roots = (build.roots.iter())
            .map(|one| (Root, &one.reason, &one.task, one.cost_ms, one.is_fault));
        for (kind, id, owner, cost_ms, is_fault) in findings.chain(roots) {
            let (counted, total) = all.entry((kind, id, owner)).or_insert_with(|| {
                let total = Recurring {
                    kind,
                    id: id.clone(),
                    owner: owner.clone(),
                    builds: 0,
                    total_ms: 0,
                    is_fault,
                    last_seen: build.started,
                };
                (None, total)
            });
            // One owner can have the same fault on two lines.
            total.builds += u64::from(counted.replace(at) != Some(at));
            total.total_ms = total.total_ms.saturating_add(cost_ms);
            total.is_fault |= is_fault;
            total.last_seen = build.started;
        }
    }
    all.into_values().map(|(_, total)| total).collect()
}

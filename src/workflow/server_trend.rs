//! `gprof trend --server`: ClickHouse groups and adds up, and what it returns becomes a `Trend`.
//!
//! Of each build only its start and length come back, for the step finder. The rest is fetched for
//! the few that are near a step or in a chart.

use crate::analysis::trend::steps::{self, Change};
use crate::analysis::trend::{
    CategoryTotal, Day, LEAST_RECURRENCES, Likeness, OwnerTotal, Period, Point, Question,
    Recurring, RecurringKind, Series, Split, Step, Trend,
};
use crate::formats::row_binary::Column;
use crate::model::history::Share;
use crate::remote::clickhouse::{Database, not_clickhouse};
use anyhow::{Context, Result};
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A list of this many numbers stays below ClickHouse's limit on a query's length.
const LONGEST_LIST: usize = 10_000;
/// Charts get this many points, for the costliest series and those with the latest steps.
const POINTS: usize = 300;
const CHARTED_SERIES: usize = 20;
/// The start of a build's id as a number. It orders builds that started together, as ids do.
const ID_PREFIX: &str = "reinterpretAsUInt64(reverse(unhex(substring(id, 1, 16))))";

/// A build's start in milliseconds, and its `ID_PREFIX`.
type Key = (i64, u64);

/// Like builds, oldest first.
struct Group {
    likeness: Likeness,
    keys: Vec<Key>,
    wall_ms: Vec<u64>,
    changes: Vec<Change>,
}

/// The builds that every query sees.
struct Builds<'a> {
    database: &'a Database,
    table: String,
    condition: String,
    has_several_hosts: bool,
}

/// `None` if no build was ever pushed there.
pub fn trend(database: &Database, question: &Question) -> Result<Option<Trend>> {
    let Some(builds) = Builds::asked(database, question)? else {
        return Ok(None);
    };
    let week_ms = question.week_start().as_millisecond();
    // Threads of their own, since these only wait.
    let (groups, sums) = std::thread::scope(|scope| {
        let sums = scope.spawn(|| -> Result<_> {
            let [categories, owners] =
                ["categories", "owners"].map(|it| builds.shares(it, week_ms));
            Ok((categories?, owners?, builds.recurring()?))
        });
        let groups = builds.groups(&question.by).and_then(|groups| {
            let (series, steps) = builds.series(&groups)?;
            Ok((groups, series, steps))
        });
        (groups, sums.join().expect("no query panics"))
    });
    let ((groups, series, steps), (categories, owners, recurring)) = (groups?, sums?);

    let each =
        || (groups.iter()).flat_map(|one| one.keys.iter().map(|key| key.0).zip(&one.wall_ms));
    let period = |from_ms: i64, sum: fn(&Sums) -> u64| {
        let (builds, total_ms) = (each().filter(|(started, _)| *started >= from_ms))
            .fold((0, 0), |(count, total), (_, ms)| {
                (count + 1, ms.saturating_add(total))
            });
        let seen = |all: &[Sums]| -> Vec<_> {
            let seen = all.iter().filter(|(.., last_ms)| *last_ms >= from_ms);
            seen.map(|one| (one.0.clone(), sum(one))).collect()
        };
        Period {
            builds,
            total_ms,
            breakdown: (seen(&categories).into_iter())
                .map(|(category, total_ms)| CategoryTotal { category, total_ms })
                .collect(),
            owners: (seen(&owners).into_iter())
                .map(|(owner, total_ms)| OwnerTotal { owner, total_ms })
                .collect(),
        }
    };
    // Days are counted here, because the server may not know the reader's time zone.
    let mut days = HashMap::default();
    for (started, &wall_ms) in each() {
        let date = question.zone.to_datetime(time(started)).date();
        let day = days.entry(date).or_insert(Day {
            date,
            builds: 0,
            total_ms: 0,
        });
        day.builds += 1;
        day.total_ms = day.total_ms.saturating_add(wall_ms);
    }
    let trend = Trend {
        since: question.since,
        total: period(i64::MIN, |sums| sums.1),
        week: period(week_ms, |sums| sums.2),
        days: days.into_values().collect(),
        series,
        steps,
        recurring,
        notes: Vec::new(),
    };
    Ok(Some(trend.sorted()))
}

/// A name, its time in all builds and in the week's, and the start of the latest that had it.
type Sums = (String, u64, u64, i64);

impl<'a> Builds<'a> {
    fn asked(database: &'a Database, question: &Question) -> Result<Option<Self>> {
        let mut table = database.table("builds");
        let mut condition = "1".to_owned();
        if let Some(since) = question.since {
            // Builds start on whole milliseconds.
            let ms = (since.as_nanosecond() + 999_999).div_euclid(1_000_000);
            let second = since.as_second().clamp(0, u32::MAX.into());
            condition = format!("started >= toDateTime({second}) AND started_ms >= {ms}");
        }
        let all = format!("SELECT count(), toUInt32(max(received)), uniq(host) > 1 FROM {table}");
        let Some(&[(1.., received, has_several_hosts)]) =
            database.select::<(u64, u32, bool)>(&all)?.as_deref()
        else {
            return Ok(None);
        };
        // Builds that arrive meanwhile would be in one answer and not in the next.
        condition += &format!(" AND received <= toDateTime({received})");
        // Two pushes that race can both store a build. Until the server merges them, each copy but
        // the one that it will keep is left out. FINAL does the same, and is several times slower.
        let copies = format!(
            "SELECT arraySort(groupArray(copy)) FROM {table} WHERE {condition} AND cityHash64(id) IN \
             (SELECT cityHash64(id) AS hash FROM {table} WHERE {condition} GROUP BY hash HAVING count() > 1) \
             GROUP BY id"
        );
        let copies = database.select::<Vec<u64>>(&copies)?.unwrap_or_default();
        let spare: Vec<_> = copies
            .iter()
            .flat_map(|all| all.iter().rev().skip(1))
            .collect();
        match spare.len() {
            0 => {}
            1..=1000 => condition += &format!(" AND copy NOT IN ({})", list(spare)),
            _ => table += " FINAL",
        }
        Ok(Some(Self {
            database,
            table,
            condition,
            has_several_hosts,
        }))
    }

    fn select<T: Column>(&self, columns: &str, join: &str, rest: &str) -> Result<Vec<T>> {
        let Self {
            table, condition, ..
        } = self;
        let query = format!("SELECT {columns} FROM {table} {join} WHERE {condition} {rest}");
        (self.database.select(&query)?).context("its tables were dropped meanwhile")
    }

    fn shares(&self, nested: &str, week_ms: i64) -> Result<Vec<Sums>> {
        self.select(
            &format!(
                "{nested}.name, sum({nested}.wall_ms), \
                 sumIf({nested}.wall_ms, started_ms >= {week_ms}), max(started_ms)"
            ),
            &format!("ARRAY JOIN {nested}"),
            &format!("GROUP BY {nested}.name"),
        )
    }

    fn recurring(&self) -> Result<Vec<Recurring>> {
        let name = "costs.is_root, costs.id, costs.owner";
        let rows = self.select(
            &format!("{name}, count(), sum(costs.cost_ms), max(costs.is_fault), max(started_ms)"),
            "ARRAY JOIN costs",
            &format!("GROUP BY {name} HAVING count() >= {LEAST_RECURRENCES}"),
        )?;
        let recurring = |((is_root, id, owner), builds, total_ms, is_fault, last_ms)| Recurring {
            kind: match is_root {
                true => RecurringKind::Root,
                false => RecurringKind::Finding,
            },
            id,
            owner,
            builds,
            total_ms,
            is_fault,
            last_seen: time(last_ms),
        };
        Ok(rows.into_iter().map(recurring).collect())
    }

    /// In the order of `Trend::series`.
    fn groups(&self, by: &[Split]) -> Result<Vec<Group>> {
        let splits = [
            (Split::Role, "host_role"),
            (Split::Branch, "branch"),
            (Split::Host, "host"),
        ];
        let shown = splits.map(|(split, column)| if by.contains(&split) { column } else { "''" });
        let alike = "project, tasks, kind, cold, work, outcome IN ('failure', 'cancelled')";
        let grouped: String = (splits.iter().filter(|(split, _)| by.contains(split)))
            .map(|(_, column)| format!(", {column}"))
            .collect();
        type What = (String, Vec<String>, String);
        type Row = (
            What,
            (bool, String, bool),
            Vec<String>,
            (Vec<i64>, Vec<u64>, Vec<u64>),
        );
        let rows: Vec<Row> = self.select(
            &format!(
                "{alike}, [{}], groupArray(started_ms), groupArray({ID_PREFIX}), groupArray(wall_ms)",
                shown.join(", ")
            ),
            "",
            &format!("GROUP BY {alike}{grouped}"),
        )?;
        let group = |(
            (project, tasks, kind),
            (cold, work, failed),
            splits,
            (started, ids, wall_ms),
        ): Row| {
            let [host_role, branch, host] = <[String; 3]>::try_from(splits).ok()?.map(known);
            let mut builds: Vec<_> = started.into_iter().zip(ids).zip(wall_ms).collect();
            builds.sort_unstable();
            let (keys, wall_ms): (Vec<_>, Vec<_>) = builds.into_iter().unzip();
            Some(Group {
                likeness: Likeness {
                    project: known(project),
                    tasks,
                    kind: kind.parse().ok()?,
                    cold,
                    work: work.parse().ok()?,
                    failed,
                    host_role,
                    branch,
                    host,
                },
                changes: steps::find(if failed { &[] } else { &wall_ms }),
                keys,
                wall_ms,
            })
        };
        let groups: Option<Vec<_>> = rows.into_par_iter().map(group).collect();
        let mut groups = groups.ok_or_else(not_clickhouse)?;
        groups.sort_by_cached_key(|one| {
            let total_ms = one.wall_ms.iter().copied().fold(0, u64::saturating_add);
            (Reverse(total_ms), one.likeness.clone())
        });
        Ok(groups)
    }

    fn series(&self, groups: &[Group]) -> Result<(Vec<Series>, Vec<Step>)> {
        let mut changes: Vec<_> = (groups.iter().enumerate())
            .flat_map(|(at, group)| group.changes.iter().map(move |change| (at, group, change)))
            .collect();
        changes.sort_by_key(|(at, group, change)| Reverse((group.keys[change.at].0, *at)));
        let latest = changes.iter().take(CHARTED_SERIES).map(|(at, ..)| *at);
        let charted: BTreeMap<_, _> = (latest.chain(0..CHARTED_SERIES.min(groups.len())))
            .map(|at| (at, groups[at].sample()))
            .collect();
        let beside =
            (changes.iter()).flat_map(|(_, group, change)| &group.keys[change.at - 1..=change.at]);
        let near = (changes.iter())
            .flat_map(|(_, group, change)| change.around().map(|range| &group.keys[range]))
            .flatten();
        let points = self.points(charted.values().flatten().chain(beside))?;
        let owners = self.owners(near)?;

        let mut steps = Vec::new();
        for (at, group, change) in changes {
            let point = |at: usize| {
                points
                    .get(&group.keys[at])
                    .context("builds were deleted meanwhile")
            };
            let [before, after] = change.around().map(|range| -> Vec<_> {
                let of = |key| owners.get(key).map_or(&[][..], Vec::as_slice);
                group.keys[range].iter().map(of).collect()
            });
            let pair = [point(change.at - 1)?, point(change.at)?];
            steps.push(Step::new(at, change, pair, [&before, &after]));
        }
        let series = groups.par_iter().enumerate().map(|(at, group)| {
            let sample = charted.get(&at).into_iter().flatten();
            let points = sample.filter_map(|key| points.get(key).cloned()).collect();
            Series::new(group.likeness.clone(), &group.wall_ms, points)
        });
        Ok((series.collect(), steps))
    }

    fn points<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> Result<HashMap<Key, Point>> {
        let rows = self.fetch(keys, "id, build, wall_ms, commit, host")?;
        let point = |(key, (id, build, wall_ms, commit, host)): (Key, _)| {
            let point = Point {
                id,
                build,
                started: time(key.0),
                wall_ms,
                commit: known(commit),
                source: known(host).filter(|_| self.has_several_hosts),
            };
            (key, point)
        };
        Ok(rows.into_iter().map(point).collect())
    }

    fn owners<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> Result<HashMap<Key, Vec<Share>>> {
        let rows = self.fetch(keys, "owners.name, owners.wall_ms")?;
        let shares = |(key, (names, times)): (Key, (Vec<String>, Vec<u64>))| {
            (key, names.into_iter().zip(times).map(Share::from).collect())
        };
        Ok(rows.into_iter().map(shares).collect())
    }

    /// These columns of these builds, and of any that started in the same millisecond.
    fn fetch<'k, T: Column + Send>(
        &self,
        keys: impl Iterator<Item = &'k Key>,
        columns: &str,
    ) -> Result<Vec<(Key, T)>> {
        let mut starts: Vec<_> = keys.map(|key| key.0).collect();
        starts.sort_unstable();
        starts.dedup();
        let mut rows = Vec::new();
        for starts in starts.chunks(LONGEST_LIST) {
            let [first, last] = [starts[0], starts[starts.len() - 1]]
                .map(|ms| (ms / 1000).clamp(0, u32::MAX.into()));
            let wanted = format!(
                "AND started >= toDateTime({first}) AND started <= toDateTime({last}) AND started_ms IN ({})",
                list(starts)
            );
            rows.extend(self.select(
                &format!("started_ms, {ID_PREFIX}, {columns}"),
                "",
                &wanted,
            )?);
        }
        Ok(rows)
    }
}

impl Group {
    /// Of each of `POINTS` equal runs of builds, the one with the median time.
    fn sample(&self) -> Vec<Key> {
        let (count, runs) = (self.keys.len(), POINTS.min(self.keys.len()));
        let median = |run: usize| {
            let mut own = Vec::from_iter(run * count / runs..(run + 1) * count / runs);
            let middle = (own.len() - 1) / 2;
            self.keys[*own
                .select_nth_unstable_by_key(middle, |&at| self.wall_ms[at])
                .1]
        };
        (0..runs).map(median).collect()
    }
}

fn known(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

fn time(ms: i64) -> Timestamp {
    Timestamp::from_millisecond(ms).unwrap_or_default()
}

fn list(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(numbers.into_iter().map(|number| number.to_string())).join(",")
}

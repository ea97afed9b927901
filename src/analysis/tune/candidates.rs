//! What a first recording says of each setting: the most that it could save, or why it can't help.

use super::contest::LEAST_GAIN;
use super::{Knob, Setting};
use crate::analysis::attribute::spans::{self, millis};
use crate::analysis::attribute::{Attribution, OwnerKind, Phase};
use crate::analysis::breakdown::Category;
use crate::analysis::explanation::Explanation;
use crate::analysis::findings::Fault;
use crate::analysis::schedule::{Locking, Schedule, Settings};
use crate::analysis::tasks;
use crate::analysis::words::time;
use crate::model::details::{CacheState, Details};
use crate::model::operation::Operation;
use crate::model::reason::Cause;
use crate::model::timeline::{Collection, JvmInfo};

/// The limit holds for what is committed, which is more than what is used.
const FULL_METASPACE: f64 = 0.8;

/// Without the cache, Gradle does not say which other tasks are cacheable.
const ALWAYS_RUN: [Cause; 4] = [
    Cause::NoOutputs,
    Cause::NeverUpToDate,
    Cause::Untracked,
    Cause::Forced,
];

pub struct Prospects {
    schedule: Schedule,
    details: Details,
    jvm: JvmInfo,
    collections: Vec<Collection>,
    /// A setting that can't save this much is not tried.
    least_ms: u64,
    configuring_ms: u64,
    cacheable_ms: u64,
    checking_ms: u64,
    /// The daemon's pauses, or its collector's time on each core if that is more.
    collecting_ms: u64,
    contention_ms: u64,
    memory_bytes: u64,
}

/// The setting to try and what it might save, or else why none can help.
type Prospect = Result<(String, u64), String>;

impl Prospects {
    pub fn new(all: &Attribution, memory_bytes: u64) -> Self {
        let (report, daemon) = (Explanation::new(all), &all.recorded.processes[0]);
        let (jvm, collections) = (
            daemon.timeline.jvm.clone(),
            daemon.timeline.collections.clone(),
        );
        let cacheable = all.operations(Operation::task).filter(|(.., task)| {
            tasks::has_run(task) && !ALWAYS_RUN.iter().any(|cause| task.ran_because(cause))
        });
        let checks = report
            .breakdown
            .iter()
            .filter(|one| one.category == Category::Checks);
        let collector = report
            .owners
            .iter()
            .filter(|one| one.kind == OwnerKind::Jvm && one.name == "GC");
        let collector_ms =
            collector.map(|one| one.cpu_ms).sum::<u64>() / u64::from(jvm.cores.unwrap_or(1).max(1));
        let contention = report
            .findings
            .iter()
            .filter(|one| one.fault == Fault::WorkerContention);
        Self {
            schedule: Schedule::new(all),
            details: daemon.details.clone(),
            least_ms: (report.wall_ms.unwrap_or(0) as f64 * LEAST_GAIN) as u64,
            configuring_ms: millis(spans::length(
                &all.phases.spans_of_each(&Phase::SPARED_BY_CACHE),
            )),
            cacheable_ms: cacheable.map(|(_, one, _)| one.wall_ms()).sum(),
            checking_ms: checks.map(|one| one.wall_ms).sum(),
            collecting_ms: collector_ms
                .max(collections.iter().map(|one| one.pause_ms).sum::<f64>() as u64),
            contention_ms: contention.map(|one| one.saving_ms).sum(),
            memory_bytes,
            jvm,
            collections,
        }
    }

    /// The setting to try after those `kept`, and the most that it could save. `current` is the
    /// value of the knob's key in `gradle.properties`.
    pub fn of(
        &self,
        knob: Knob,
        kept: &[Setting],
        current: Option<&str>,
    ) -> Result<(Setting, u64), String> {
        let mut now = self.schedule.settings;
        for setting in kept {
            match setting.knob {
                Knob::ConfigurationCache => now.locking = Locking::None,
                Knob::Parallel if now.locking == Locking::Build => now.locking = Locking::Project,
                Knob::Workers => now.workers = setting.value.parse().unwrap_or(now.workers),
                _ => {}
            }
        }
        let (value, most_ms) = match knob {
            Knob::Parallel => self.parallel(now),
            Knob::Workers => self.workers(now),
            Knob::BuildCache => self.build_cache(current),
            Knob::ConfigurationCache => self.configuration_cache(now),
            Knob::Heap => self.heap(),
            Knob::Metaspace => self.metaspace(),
            Knob::Collector => self.collector(),
            Knob::FileWatching => self.file_watching(current),
        }?;
        Ok((Setting { knob, value }, most_ms))
    }

    fn worth(&self, value: impl ToString, most_ms: u64, what: &str) -> Prospect {
        match most_ms >= self.least_ms.max(1) {
            true => Ok((value.to_string(), most_ms)),
            false => Err(format!("{what} {}", time(most_ms))),
        }
    }

    fn saving_ms(&self, now: Settings, then: Settings) -> u64 {
        millis(self.schedule.saving_us(then, &[]) - self.schedule.saving_us(now, &[]))
    }

    fn parallel(&self, now: Settings) -> Prospect {
        if self.jvm.parallel == Some(true) {
            return Err("it is on already".into());
        } else if now.locking != Locking::Build {
            return Err("with the configuration cache, tasks run side by side already".into());
        }
        let then = Settings {
            locking: Locking::Project,
            ..now
        };
        self.worth(
            true,
            self.saving_ms(now, then),
            "the schedule says that it would save",
        )
    }

    /// The fewest that gain nearly all there is to gain.
    fn workers(&self, now: Settings) -> Prospect {
        if self.contention_ms >= self.least_ms.max(1) && now.workers > now.cores {
            return Ok((now.cores.to_string(), self.contention_ms));
        }
        let counts = [1, 2, 4].map(|times| times * now.cores);
        let savings =
            counts.map(|workers| (workers, self.saving_ms(now, Settings { workers, ..now })));
        let most_ms = savings.iter().map(|(_, ms)| *ms).max().unwrap_or(0);
        let is_enough =
            |(workers, ms): &(u32, u64)| *workers != now.workers && ms + self.least_ms >= most_ms;
        let (workers, ms) = savings
            .into_iter()
            .find(is_enough)
            .unwrap_or((now.workers, 0));
        self.worth(
            workers,
            ms,
            "the schedule says that another number would save",
        )
    }

    fn build_cache(&self, current: Option<&str>) -> Prospect {
        match is(current, "true") {
            true => Err("it is on already".into()),
            false => self.worth(
                true,
                self.cacheable_ms,
                "the tasks that it could spare ran for",
            ),
        }
    }

    fn configuration_cache(&self, now: Settings) -> Prospect {
        if self
            .details
            .configuration_cache
            .is_some_and(|state| state != CacheState::Off)
        {
            return Err("it is on already".into());
        } else if self.details.gradle_is_before(8, 1) {
            return Err("it is not stable before Gradle 8.1".into());
        }
        let side_by_side = self.saving_ms(
            now,
            Settings {
                locking: Locking::None,
                ..now
            },
        );
        self.worth(
            true,
            self.configuring_ms + side_by_side,
            "the most that it could save is",
        )
    }

    /// Two daemons run side by side, and the build's other JVMs need room too.
    fn heap(&self) -> Prospect {
        let limit = self
            .jvm
            .heap_limit_bytes
            .ok_or("the heap's size was not recorded")?;
        let larger = (2 * limit)
            .next_power_of_two()
            .max(1 << 30)
            .min(self.memory_bytes / 4);
        let prospect = self.worth(size(larger), self.collecting_ms, "garbage collection took")?;
        match larger >= limit + limit / 4 {
            true => Ok(prospect),
            false => Err("the heap is near a quarter of this machine's memory already".into()),
        }
    }

    fn metaspace(&self) -> Prospect {
        let limit = self
            .jvm
            .metaspace_limit_bytes
            .ok_or("metaspace has no limit")?;
        let peak = self.jvm.metaspace_peak_bytes.unwrap_or(0);
        match peak as f64 >= limit as f64 * FULL_METASPACE {
            true => self.worth(
                size(2 * limit),
                self.collecting_ms,
                "garbage collection took",
            ),
            false => Err(format!(
                "metaspace reached {} of {} MiB",
                peak >> 20,
                limit >> 20
            )),
        }
    }

    fn collector(&self) -> Prospect {
        let is_parallel = |one: &Collection| {
            one.collector.starts_with("PS") || one.collector.starts_with("Parallel")
        };
        match self.collections.iter().any(is_parallel) {
            true => Err("it is on already".into()),
            false => self.worth("", self.collecting_ms, "garbage collection took"),
        }
    }

    fn file_watching(&self, current: Option<&str>) -> Prospect {
        if self.details.gradle_is_before(6, 7) {
            return Err("it came with Gradle 6.7".into());
        }
        match is(current, "false") || current.is_none() && self.details.gradle_is_before(7, 0) {
            true => self.worth(true, self.checking_ms, "up-to-date checks took"),
            false => Err("it is on already".into()),
        }
    }
}

fn is(value: Option<&str>, word: &str) -> bool {
    value.is_some_and(|value| value.trim().eq_ignore_ascii_case(word))
}

/// As the JVM's options spell it.
fn size(bytes: u64) -> String {
    match bytes >> 20 {
        mib if mib.is_multiple_of(1024) => format!("{}g", mib >> 10),
        mib => format!("{mib}m"),
    }
}

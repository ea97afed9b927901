//! Samples, their kinds and their threads.

use super::StackId;

id!(ThreadId);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    pub name: String,
    /// `Thread.getId()`. The JVM's own threads have none, and collapsed files don't say.
    pub java_id: Option<u64>,
    pub os_id: Option<u64>,
}

spelled! {
    /// What made the profiler take a sample, in order of preference. Samples of different kinds are
    /// never added.
    Kind {
        Cpu = "cpu",
        Wall = "wall",
        Alloc = "alloc",
        Lock = "lock",
        /// Flight Recorder's samples of threads inside native methods, which are mostly idle.
        Native = "native",
        /// JDK 25's CPU-time samples, where they were recorded beside the usual ones.
        CpuTime = "cpu-time",
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

spelled! {
    #[derive(Default)]
    Unit {
        /// The file doesn't say what a sample is worth.
        #[default]
        Samples = "samples",
        Nanoseconds = "nanoseconds",
        Bytes = "bytes",
    }
}

impl Unit {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What the weights of one kind mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measure {
    pub unit: Unit,
    /// The time between samples, for kinds that a timer drives. If intervals vary, the longest
    /// that divides them all, so that rescaled counts are exact.
    pub interval_ns: Option<u64>,
    /// Samples were taken at several intervals, so only their weights can be compared.
    pub intervals_vary: bool,
}

impl Measure {
    pub fn of(unit: Unit) -> Self {
        Self {
            unit,
            ..Self::default()
        }
    }

    pub fn every(interval_ns: u64) -> Self {
        Self {
            interval_ns: Some(interval_ns.max(1)),
            ..Self::of(Unit::Nanoseconds)
        }
    }

    /// The measure of both sets of samples together. With unlike units only counts remain.
    pub fn and(self, other: Self) -> Self {
        if self.unit != other.unit {
            return Self::of(Unit::Samples);
        }
        Self {
            unit: self.unit,
            interval_ns: self.interval_ns.zip(other.interval_ns).map(common_divisor),
            intervals_vary: self.intervals_vary
                || other.intervals_vary
                || self.interval_ns != other.interval_ns,
        }
    }

    /// The number that a collapsed line or a flame graph shows: samples for kinds that a timer
    /// drives (rescaled, if intervals vary), else the weight.
    pub fn plain_value(self, count: u64, weight: u64) -> u64 {
        match self.interval_ns {
            Some(interval) if self.intervals_vary => weight.saturating_add(interval / 2) / interval,
            Some(_) => count,
            None => weight,
        }
    }

    /// What `plain_value` counts.
    pub fn plain_unit(self) -> Unit {
        match self.interval_ns {
            Some(_) => Unit::Samples,
            None => self.unit,
        }
    }
}

fn common_divisor((a, b): (u64, u64)) -> u64 {
    match b {
        0 => a,
        _ if a == b => a,
        _ => common_divisor((b, a % b)),
    }
}

/// One event, or all events of a kind, thread and stack where times were not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub kind: Kind,
    pub thread: Option<ThreadId>,
    pub stack: StackId,
    /// Since the Unix epoch. For a lock, when the wait began.
    pub time_ns: Option<i64>,
    /// How many samples this stands for.
    pub count: u64,
    /// Their whole worth in the kind's [`Unit`]: for CPU samples, count times interval.
    pub weight: u64,
}

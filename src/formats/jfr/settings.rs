//! What a chunk's `jdk.ActiveSetting` events say was sampled, and how often.

use super::chunk::{self, Chunk};
use super::cursor::Cursor;
use super::metadata::Type;
use anyhow::Result;
use std::borrow::Cow;
use std::collections::BTreeMap;

const DEFAULT_CPU_INTERVAL_NS: u64 = 10_000_000;
const DEFAULT_WALL_INTERVAL_NS: u64 = 50_000_000;

/// What async-profiler wrote as `jdk.ExecutionSample`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Execution {
    #[default]
    Cpu,
    Wall,
    /// The thread's state tells which.
    Both,
}

/// Intervals are in nanoseconds, and `None` where the recording doesn't give one.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub execution: Execution,
    pub cpu_interval: Option<u64>,
    pub wall_interval: Option<u64>,
    pub native_interval: Option<u64>,
    pub cpu_time_interval: Option<u64>,
}

/// async-profiler states its settings in its first chunk only, so each writer's are remembered.
#[derive(Default)]
pub struct History {
    jdk: Settings,
    async_profiler: Settings,
}

/// Whether async-profiler wrote the chunk. Only it declares this type.
pub fn is_async_profiler(chunk: &Chunk) -> bool {
    let has = |name| chunk.metadata.named(name).is_some();
    has("profiler.types.LogLevel") || !has("jdk.GarbageCollection") && has("jdk.CPULoad")
}

impl History {
    pub fn settings_of(&mut self, bytes: &[u8], chunk: &Chunk) -> Result<Settings> {
        let stated = Stated::read(bytes, chunk)?;
        if is_async_profiler(chunk) {
            if !stated.0.is_empty() {
                self.async_profiler = stated.of_async_profiler();
            }
            return Ok(self.async_profiler);
        }
        let jdk = &mut self.jdk;
        for (interval, event, name) in [
            (&mut jdk.cpu_interval, "jdk.ExecutionSample", "period"),
            (&mut jdk.native_interval, "jdk.NativeMethodSample", "period"),
            (&mut jdk.cpu_time_interval, "jdk.CPUTimeSample", "throttle"),
        ] {
            let id = chunk.metadata.named(event).map(|event| event.id);
            if let Some((_, value)) = id.and_then(|id| stated.0.get(&(name.into(), id))) {
                *interval = timespan(value);
            }
        }
        Ok(*jdk)
    }
}

/// The time and value of each setting, by its name and its event's type.
struct Stated<'a>(BTreeMap<(Cow<'a, str>, u64), (u64, Cow<'a, str>)>);

impl<'a> Stated<'a> {
    fn read(bytes: &'a [u8], chunk: &Chunk) -> Result<Self> {
        let mut stated = Self(BTreeMap::new());
        let setting = chunk.metadata.named("jdk.ActiveSetting");
        chunk::for_each_event(bytes, |event| {
            if let Some(setting) = setting.filter(|setting| setting.id == event.type_id) {
                stated.add(setting, event.fields);
            }
            Ok(())
        })?;
        Ok(stated)
    }

    /// The JDK pools only longer strings than any that matter here.
    fn add(&mut self, setting: &Type, start: Cursor<'a>) -> Option<()> {
        let field = |name| {
            let mut at = start;
            setting.seek(&mut at, setting.position(name)?).ok()?;
            Some(at)
        };
        let name = field("name")?.text().ok()?.decode()?;
        if !["period", "throttle", "event", "interval", "wall"].contains(&&*name) {
            return None;
        }
        let value = field("value")?.text().ok()?.decode().unwrap_or_default();
        let (key, time) = ((name, field("id")?.varint()), field("startTime")?.varint());
        // A value that is no interval, as when a recording stops, says nothing of its samples.
        let stands = |(earlier, old): &(u64, Cow<str>)| {
            (timespan(old).is_some(), *earlier) > (timespan(&value).is_some(), time)
        };
        if !self.0.get(&key).is_some_and(stands) {
            self.0.insert(key, (time, value));
        }
        Some(())
    }

    fn of_async_profiler(&self) -> Settings {
        let value = |wanted| {
            let found = self.0.iter().find(|((name, _), _)| name == wanted);
            found.map(|(_, (_, value))| &**value)
        };
        let number = |name| value(name)?.parse::<u64>().ok();
        let chosen = |interval: &u64| *interval > 0;
        let event = value("event").unwrap_or_default();
        let (interval, wall) = (number("interval"), number("wall"));
        // Other events count cycles, faults or calls, so their samples are worth no known time.
        let timed = matches!(event, "cpu" | "itimer" | "ctimer" | "cpu-clock");
        let cpu_interval = interval.filter(chosen).unwrap_or(DEFAULT_CPU_INTERVAL_NS);
        let wall_interval = wall.or(interval).filter(chosen);
        Settings {
            execution: match (event, wall) {
                ("wall", _) | ("", Some(_)) => Execution::Wall,
                (_, Some(_)) => Execution::Both,
                (_, None) => Execution::Cpu,
            },
            cpu_interval: timed.then_some(cpu_interval),
            wall_interval: Some(wall_interval.unwrap_or(DEFAULT_WALL_INTERVAL_NS)),
            ..Settings::default()
        }
    }
}

/// `10 ms`, in nanoseconds.
fn timespan(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let each = match unit.trim() {
        "ns" => 1,
        "us" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        _ => return None,
    };
    let nanos = number.parse::<u64>().ok()?.checked_mul(each)?;
    // The JDK's sampler counts in whole milliseconds.
    (nanos > 0).then_some((nanos / 1_000_000).max(1) * 1_000_000)
}

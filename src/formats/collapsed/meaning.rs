//! What the bare numbers of a stored collapsed file are, going by its `.details`.

use crate::model::details::Details;
use crate::model::{Kind, Measure, Unit};

pub fn meaning(details: &Details) -> (Kind, Measure) {
    let words: Vec<_> = details.parameters.split_whitespace().collect();
    let value = |names: [&str; 2]| {
        let pair = words.windows(2).rfind(|pair| names.contains(&pair[0]));
        pair.map(|pair| pair[1])
    };
    let has = |flag| words.contains(&flag);
    let implied = ["--wall", "--alloc", "--lock"]
        .into_iter()
        .find(|flag| has(flag));
    let events = value(["-e", "--event"]).or(implied.map(|flag| &flag[2..]));
    let events: Vec<_> = events.unwrap_or("cpu").split(',').collect();
    let interval = value(["-i", "--interval"]);
    let timer = |interval: Option<&str>, default| {
        let interval = interval.map_or(Some(default), nanoseconds);
        interval.map(Measure::every).unwrap_or_default()
    };
    // gprof writes totals; async-profiler writes counts unless it is told to.
    let total = |unit| match details.format.is_some() || has("--total") {
        true => Measure::of(unit),
        false => Measure::default(),
    };
    let meaning = |event: &&str| match *event {
        "alloc" | "mem" => (Kind::Alloc, total(Unit::Bytes)),
        "lock" => (Kind::Lock, total(Unit::Nanoseconds)),
        "wall" => (
            Kind::Wall,
            timer(value(["--wall"; 2]).or(interval), 50_000_000),
        ),
        _ if has("--total") && details.format.is_none() => (Kind::Cpu, total(Unit::Nanoseconds)),
        "cpu" | "ctimer" | "itimer" | "cpu-clock" => (Kind::Cpu, timer(interval, 10_000_000)),
        _ => (Kind::Cpu, Measure::default()),
    };
    let preferred = events.iter().map(meaning).min_by_key(|(kind, _)| *kind);
    preferred.unwrap_or((Kind::Cpu, Measure::default()))
}

/// As asprof reads an interval: `10ms`, `500us` or bare nanoseconds.
fn nanoseconds(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let each = match unit.to_ascii_lowercase().as_str() {
        "" | "ns" => 1,
        "us" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        _ => return None,
    };
    number
        .parse::<u64>()
        .ok()?
        .checked_mul(each)
        .filter(|ns| *ns > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_give_the_kind_and_interval() {
        let of = |parameters: &str, format| {
            let parameters = parameters.into();
            meaning(&Details {
                parameters,
                format,
                ..Details::default()
            })
        };
        assert_eq!(of("", None), (Kind::Cpu, Measure::every(10_000_000)));
        assert_eq!(
            of("-e ctimer -i 5ms -t", Some(1)),
            (Kind::Cpu, Measure::every(5_000_000))
        );
        assert_eq!(
            of("--wall 20ms", Some(1)),
            (Kind::Wall, Measure::every(20_000_000))
        );
        assert_eq!(
            of("-e mem -b 5000000", None),
            (Kind::Alloc, Measure::default())
        );
        assert_eq!(
            of("-e alloc", Some(1)),
            (Kind::Alloc, Measure::of(Unit::Bytes))
        );
        assert_eq!(
            of("-e cache-misses -i 1000", None),
            (Kind::Cpu, Measure::default())
        );
    }
}

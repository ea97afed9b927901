//! Stretches of time, in microseconds since the epoch.

use crate::model::timeline::Wait;

pub type Span = (i64, i64);

/// Times beyond any real clock are cut, so that no sum of them overflows.
pub fn micros(ms: i64) -> i64 {
    ms.clamp(0, 1 << 44) * 1000
}

pub fn of_wait(wait: &Wait) -> Span {
    (micros(wait.start_ms), micros(wait.end_ms))
}

pub fn millis(micros: i64) -> u64 {
    (micros.max(0) as u64 + 500) / 1000
}

/// A sum that no damaged recording can overflow.
pub fn total(times: impl Iterator<Item = i64>) -> i64 {
    times.fold(0, i64::saturating_add)
}

pub fn length(spans: &[Span]) -> i64 {
    total(spans.iter().map(|(start, end)| end - start))
}

/// Sorted, and with those that touch joined.
pub fn union(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|(start, end)| start < end);
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1;
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    spans
}

/// The time that any of them covers: where they overlap, it counts once.
pub fn covered(spans: impl IntoIterator<Item = Span>) -> i64 {
    length(&union(spans.into_iter().collect()))
}

/// How much of `span` lies in a [`union`].
pub fn overlap(span: Span, union: &[Span]) -> i64 {
    total(inside(span, union).map(|(start, end)| end - start))
}

/// The parts of `span` that lie in a [`union`].
pub fn inside((start, end): Span, union: &[Span]) -> impl Iterator<Item = Span> {
    let first = union.partition_point(|other| other.1 <= start);
    let overlapping = union[first..]
        .iter()
        .take_while(move |other| other.0 < end && start < end);
    overlapping.map(move |other| (other.0.max(start), other.1.min(end)))
}

/// The parts of `span` that lie outside a [`union`].
pub fn outside(span: Span, union: &[Span]) -> impl Iterator<Item = Span> {
    let mut from = span.0;
    let gaps = inside(span, union).chain([(span.1, span.1)]);
    let gaps = gaps.map(move |(start, end)| (std::mem::replace(&mut from, end), start));
    gaps.filter(|(start, end)| start < end)
}

/// All that lies in `spans` and outside a [`union`], itself a union.
pub fn without(spans: Vec<Span>, other: &[Span]) -> Vec<Span> {
    union(spans)
        .into_iter()
        .flat_map(|span| outside(span, other))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn inside_and_outside_split_a_span(spans in prop::collection::vec((0..60i64, 0..60i64), 0..8), start in 0..60i64, size in 0..60i64) {
            let covered = (start..start + size).filter(|at| spans.iter().any(|(from, to)| (from..to).contains(&at))).count() as i64;
            let (span, union) = ((start, start + size), union(spans));
            prop_assert_eq!(length(&inside(span, &union).collect::<Vec<_>>()), covered);
            prop_assert_eq!(length(&outside(span, &union).collect::<Vec<_>>()), size - covered);
        }
    }
}

//! The build outside its tasks. Workers don't shorten it, but it needs cores too.

use super::load::{Load, Seen, Totals};
use crate::analysis::attribute::spans::{self, Span};
use crate::analysis::attribute::{Attribution, Phase};

/// CPU use varies within a phase, so each is judged in pieces of at most this length.
const PIECE_US: i64 = 500_000;
const MOST_PIECES: i64 = 1000;

#[derive(Clone)]
pub struct Serial {
    pieces: Vec<(Span, Load)>,
    cores: u32,
}

impl Serial {
    /// All of the build but the `tasks`' window and gprof's own start, as it ran on so many `cores`.
    pub fn new(all: &Attribution, tasks: Span, cores: u32) -> Self {
        let (mut cpu, mut own, mut waits) = (Vec::new(), Vec::new(), Vec::new());
        for event in &all.events {
            let used = event.time_us.map(|time| (time, event.cpu_us as f64));
            cpu.extend(used);
            if event.operation.is_some() || event.task.is_some() {
                own.extend(used);
            }
            if event.wait_us > 0 {
                waits.extend(all.spans_of(event));
            }
        }
        let (cpu, own, waits) = (Totals::new(cpu), Totals::new(own), spans::union(waits));
        let left_out = spans::union([vec![tasks], all.phases.spans_of(Phase::Profiler)].concat());
        let phases = all.phases.stretches.iter();
        let outside = phases.flat_map(|(span, _)| spans::outside(*span, &left_out));
        let piece = |span: Span| {
            let seen = Seen {
                cpu_us: own.during(span),
                wait_us: spans::overlap(span, &waits) as f64,
                beside_us: cpu.during(span) - own.during(span),
                unused_us: (span.1 - span.0) as f64 * f64::from(cores) - cpu.during(span),
                ..Seen::during(span)
            };
            (span, Load::new(seen))
        };
        Self {
            pieces: outside.flat_map(cut).map(piece).collect(),
            cores,
        }
    }

    /// How long it would take on so many cores, without the time in the union `removed`. That goes
    /// even where it lies in no piece, as in a recording that has no phases.
    pub fn time_us(&self, cores: u32, removed: &[Span]) -> f64 {
        let time = |&((start, end), load): &(Span, Load)| {
            let gone = spans::overlap((start, end), removed);
            let slowness = load.time_us(cores) / load.time_us(self.cores);
            (end - start - gone) as f64 * slowness + gone as f64
        };
        self.pieces.iter().map(time).sum::<f64>() - spans::length(removed) as f64
    }
}

fn cut((start, end): Span) -> impl Iterator<Item = Span> {
    let count = ((end - start) / PIECE_US + 1).min(MOST_PIECES);
    let edge = move |at: i64| match at == count {
        true => end,
        false => start + (end - start) / count * at,
    };
    (0..count).map(move |at| (edge(at), edge(at + 1)))
}

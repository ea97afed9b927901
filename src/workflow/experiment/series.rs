//! The measuring loop: warm up, then measure, on one side or on several in turn.
//!
//! A run that fails never counts, nor does the rest of its round. One failure may be bad luck, so
//! the series goes on, until the third.

use crate::analysis::bench::has_settled;
use anyhow::{Result, bail};
use std::fmt;

const MOST_FAILURES: usize = 3;
const MOST_WARM_UPS: usize = 15;

/// Makes one run, and gives its time in milliseconds or why it does not count. An error ends the series.
type Subject<'a> = dyn FnMut(Turn) -> Result<Result<u64, String>> + 'a;

/// Which run this is.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    pub side: usize,
    pub is_warm_up: bool,
    /// From 1, among the warm-ups or among the rest.
    pub number: usize,
    /// It is measured, and the same command has succeeded before it.
    pub is_repeat: bool,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub turn: Turn,
    pub message: String,
}

/// The error of a series with too many failures.
#[derive(Debug, thiserror::Error)]
#[error("{} failed, and so did {}: {}", .last.turn, if *.count > 2 { "two runs before it" } else { "the try before it" }, .last.message)]
pub struct GaveUp {
    pub last: Failure,
    count: usize,
}

/// What has been measured so far. It stays valid when the series ends early.
pub struct Series {
    sides: usize,
    /// Each round has a time for each side.
    pub warm_ups: Vec<Vec<u64>>,
    pub rounds: Vec<Vec<u64>>,
    pub failures: Vec<Failure>,
    /// How many rounds were begun after the warm-ups.
    pub attempts: usize,
}

impl Series {
    pub fn new(sides: usize) -> Self {
        Self {
            sides,
            warm_ups: Vec::new(),
            rounds: Vec::new(),
            failures: Vec::new(),
            attempts: 0,
        }
    }

    /// Without a count, it goes on until times settle. Returns whether they did.
    pub fn warm_up(&mut self, count: Option<usize>, subject: &mut Subject) -> Result<bool> {
        let is_warm = |series: &Self| match count {
            Some(count) => series.warm_ups.len() >= count,
            None => has_settled(&series.warm_ups_ms()),
        };
        while !is_warm(self) && (count.is_some() || self.warm_ups.len() < MOST_WARM_UPS) {
            let round = self.round(true, self.warm_ups.len() + 1, subject)?;
            self.warm_ups.extend(round);
        }
        Ok(is_warm(self))
    }

    pub fn measure(
        &mut self,
        is_enough: impl Fn(&Self) -> bool,
        subject: &mut Subject,
    ) -> Result<()> {
        while !is_enough(self) {
            self.attempts += 1;
            let round = self.round(false, self.attempts, subject)?;
            self.rounds.extend(round);
        }
        Ok(())
    }

    pub fn warm_ups_ms(&self) -> Vec<u64> {
        self.warm_ups
            .iter()
            .map(|round| round.iter().sum())
            .collect()
    }

    /// A warming daemon favours the later run, so the last side, which has the change on trial,
    /// goes first at least as often as not.
    fn round(
        &mut self,
        is_warm_up: bool,
        number: usize,
        subject: &mut Subject,
    ) -> Result<Option<Vec<u64>>> {
        let (mut order, mut times) = (Vec::from_iter(0..self.sides), vec![0; self.sides]);
        if self.rounds.len().is_multiple_of(2) {
            order.reverse();
        }
        let is_repeat = !is_warm_up && self.warm_ups.len() + self.rounds.len() > 0;
        for side in order {
            let turn = Turn {
                side,
                is_warm_up,
                number,
                is_repeat,
            };
            match subject(turn)? {
                Ok(time_ms) => times[side] = time_ms,
                Err(message) => return self.fail(Failure { turn, message }).map(|()| None),
            }
        }
        Ok(Some(times))
    }

    /// A warm-up that fails twice over shows that the build is broken.
    fn fail(&mut self, last: Failure) -> Result<()> {
        let place = |failure: &Failure| (failure.turn.is_warm_up, failure.turn.number);
        let is_again = self.failures.last().map(place) == Some(place(&last));
        self.failures.push(last.clone());
        let count = self.failures.len();
        if is_again || count >= MOST_FAILURES {
            bail!(GaveUp { last, count });
        }
        Ok(())
    }
}

impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.is_warm_up { "warm-up" } else { "run" };
        write!(f, "{kind} {}", self.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run's time is its place among all runs, from 1.
    fn series(sides: usize, failing: &[u64]) -> (Series, Result<()>) {
        let (mut series, mut count) = (Series::new(sides), 0);
        let mut subject = |_| {
            count += 1;
            Ok((!failing.contains(&count))
                .then_some(count)
                .ok_or("no".into()))
        };
        let warm = series.warm_up(Some(1), &mut subject);
        let ended = warm.and_then(|_| series.measure(|one| one.rounds.len() == 2, &mut subject));
        (series, ended)
    }

    #[test]
    fn sides_take_turns_and_a_round_with_a_failure_does_not_count() {
        assert_eq!(series(2, &[]).0.rounds, [[4, 3], [5, 6]]);
        let (flaky, ended) = series(2, &[1, 5]);
        assert!(ended.is_ok());
        assert_eq!(flaky.rounds, [[7, 6], [8, 9]]);
        let sides = Vec::from_iter(flaky.failures.iter().map(|one| one.turn.side));
        assert_eq!(sides, [1, 0]);
    }

    #[test]
    fn it_ends_at_the_third_failure_or_when_a_warm_up_fails_again() {
        let error = |failing| series(1, failing).1.unwrap_err().to_string();
        assert_eq!(
            error(&[1, 2]),
            "warm-up 1 failed, and so did the try before it: no"
        );
        assert_eq!(
            error(&[2, 3, 5]),
            "run 4 failed, and so did two runs before it: no"
        );
    }
}

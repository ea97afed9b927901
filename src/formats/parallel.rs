//! Reads a stream piece by piece on several cores.

use anyhow::Result;
use std::sync::{Mutex, PoisonError};
use std::thread;

/// Each worker holds its own tables until the end, so more would cost memory for little time.
const MAX_WORKERS: usize = 4;

/// Workers take turns to `fill` their buffer with the next piece, then `work` on it side by side.
/// Returns each one's state. Memory is a buffer and a state for each, however long the stream.
pub fn fold<Piece, State: Default + Send>(
    fill: impl FnMut(&mut Vec<u8>) -> Result<Option<Piece>> + Send,
    work: impl Fn(&mut State, &[u8], Piece) -> Result<()> + Sync,
) -> Result<Vec<State>> {
    // `None` once the stream has ended or a worker has failed.
    let source = Mutex::new(Some(fill));
    let lock = || source.lock().unwrap_or_else(PoisonError::into_inner);
    let next = |buffer: &mut Vec<u8>| {
        let mut source = lock();
        let piece = source.as_mut().map_or(Ok(None), |fill| fill(buffer));
        if !matches!(piece, Ok(Some(_))) {
            *source = None;
        }
        piece
    };
    let worker = || {
        let (mut state, mut buffer) = (State::default(), Vec::new());
        while let Some(piece) = next(&mut buffer)? {
            work(&mut state, &buffer, piece).inspect_err(|_| *lock() = None)?;
        }
        Ok(state)
    };
    let workers = rayon::current_num_threads();
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, worker).ok();
        let helpers: Vec<_> = (1..workers.min(MAX_WORKERS)).filter_map(spawn).collect();
        let own = worker();
        let joined = helpers.into_iter().map(|helper| helper.join());
        let joined = joined.map(|state| state.unwrap_or_else(|e| std::panic::resume_unwind(e)));
        std::iter::once(own).chain(joined).collect()
    })
}

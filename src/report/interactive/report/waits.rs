//! What a thread waits for, in words.

use crate::analysis::attribute::Activity::{self, *};
use crate::analysis::attribute::EventRef;
use crate::model::timeline::WaitState;

/// The more telling first: a download also reads a socket, and Gradle sleeps between tries for a lock.
const AWAITED: &[(&[Activity], &str)] = &[
    (&[FileLock], "a file lock"),
    (&[HostName], "a host name's lookup"),
    (&[RemoteCache], "the remote build cache"),
    (&[Toolchain], "a JDK's download"),
    (&[Repository], "a repository"),
    (&[StartWorker], "a worker process to start"),
    (&[WorkerProcess], "a worker process"),
    (&[Rmi], "another JVM, such as the Kotlin daemon"),
    (&[Network], "the network"),
    (&[Process], "an external process"),
    (&[Sleep], "a sleep to end"),
    (&[AwaitWork], "its work on other threads"),
    (&[CacheWorker, GradleCache], "one of Gradle's caches"),
    (&[Handoff], "Gradle's other threads"),
    (&[Lock, StateLock], "a lock"),
    (&[Join], "another thread"),
];

pub fn awaited(event: EventRef) -> &'static str {
    let is_called = |activities: &[Activity]| event.info().inner.any(activities);
    let known = AWAITED.iter().find(|(activities, _)| is_called(activities));
    match (known, event.wait().map(|wait| wait.state)) {
        (_, Some(WaitState::Blocked)) => "a lock",
        (Some((_, words)), _) => words,
        (None, Some(WaitState::Waiting)) => "another thread",
        _ if is_called(&[Read, Inspect, Walk, CopyFiles]) => "a file",
        _ => "a call to return",
    }
}

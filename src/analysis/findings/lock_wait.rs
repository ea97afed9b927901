//! Another process holds a lock on a cache, or the build's threads contend for one.

use super::case::{Bar, Case, Words};
use super::group::NEAR_LINES;
use crate::analysis::attribute::{Facts, Moment, Sign};
use crate::profile::StackId;
use crate::profile::timeline::WaitState;

const FIND_HOLDER: &str =
    "Find the process that holds the file, or give each build a file of its own.";

pub fn find(case: &mut Case) {
    // Gradle's idle workers wait for locks too, so contention counts only under build logic.
    let contends = |moment: &Moment, facts: Facts| {
        let is_blocked = case
            .wait(moment)
            .is_some_and(|wait| wait.state == WaitState::Blocked);
        facts.code != StackId::ROOT
            && (is_blocked || facts.inner.has(Sign::Lock))
            && !facts.inner.has(Sign::CacheWorker)
    };
    let waits = case.open().filter(|(_, moment, facts)| {
        moment.wait_us > 0 && (facts.inner.has(Sign::FileLock) || contends(moment, *facts))
    });
    let (gradles, own): (Vec<_>, Vec<_>) = waits.partition(|(_, _, facts)| {
        facts.inner.has(Sign::FileLock) && facts.inner.has(Sign::GradleCache)
    });
    let caches = case.as_one(gradles.iter().map(|(at, ..)| *at).collect());
    let contended = case.by_place(own.iter().map(|(at, moment, _)| (*at, moment.stack)));

    if case.stands_out(&caches, Bar::WORK) {
        let words = Words {
            title: "Gradle waits for a cache that another process has locked".into(),
            detail: None,
            advice: "Give builds that run at once, above all in containers, a GRADLE_USER_HOME each; `gradle --status` lists the daemons that may hold the lock.".into(),
        };
        case.report("lock-wait", caches, words);
    }
    for group in contended {
        if !case.stands_out(&group, Bar::FAULT) {
            continue;
        }
        let (title, advice) = match case.percent(&group, |_, facts| facts.inner.has(Sign::FileLock))
            > 50
        {
            true => ("waits for a file lock", FIND_HOLDER),
            false => (
                "waits for a lock that another thread holds",
                "Do the slow work outside the lock, or give each task its own state. Until then more workers won't help.",
            ),
        };
        let words = Words {
            title: format!("{} {title}", group.who()),
            detail: None,
            advice: format!("{advice}{}", group.if_foreign()),
        };
        // What the holder does inside the lock is the same fault.
        let holders = group
            .location
            .as_ref()
            .map_or(Vec::new(), |place| case.near(place));
        case.claim(holders);
        case.report("lock-wait", group, words);
    }
    polled(case);
}

/// Trying a lock takes no time, so only the sleep between two tries is on a stack.
fn polled(case: &mut Case) {
    let sleeps = case
        .open()
        .filter(|(_, moment, facts)| moment.wait_us > 0 && facts.inner.has(Sign::Sleep));
    for group in case.by_place(sleeps.map(|(at, moment, _)| (at, moment.stack))) {
        if case.stands_out(&group, Bar::FAULT)
            && case.has_line(&group, 3, r"\btryLock\b")
            && case.has_line(&group, NEAR_LINES, r"\b(while|for|do)\b")
        {
            let words = Words {
                title: format!("{} tries a lock again and again", group.who()),
                detail: None,
                advice: FIND_HOLDER.into(),
            };
            case.report("lock-wait", group, words);
        }
    }
}

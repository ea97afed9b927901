//! Sends a folder's builds to a server, each once. A build is in the outbox before it is sent, so
//! whatever stops a push, the next one goes on from there.

pub mod background;
mod delivery;
mod rows;
mod server;
mod trace;

pub use delivery::Delivery;
pub use server::{Request, Server};

use super::history;
use crate::model::history::{HistoryEntry, is_history};
use crate::remote::{Failure, Remedy};
use crate::store::outbox::{Outbox, Parcel, Setback};
use crate::store::{Build, Folder};
use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

const BYTES_IN_A_BATCH: usize = 8 << 20;
/// A wrong `Retry-After` must not silence the background for good.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);

/// Which of a folder's builds are to go, besides those that are waiting.
pub struct Order<'a> {
    pub folder: Folder,
    pub project_root: &'a Path,
    /// `None` for all that it has or had, but for those that are not history.
    pub builds: Option<Vec<Build>>,
    /// Those that were sent before go too.
    pub again: bool,
}

/// Who pushes.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The user, who waits for any other push.
    Command,
    /// A hook, which leaves its build to a push that is under way.
    Background,
    DryRun,
}

/// A build that is to go. One without bytes has them in the outbox.
type Item = (Parcel, Option<Vec<u8>>);

struct Push<'a> {
    server: &'a Server,
    outbox: Outbox,
    mode: Mode,
    delivery: Delivery,
}

/// What goes wrong is in the result, so that one server's trouble keeps nothing from another.
pub fn push(order: &Order, server: &Server, mode: Mode) -> Delivery {
    let mut push = Push {
        server,
        outbox: order.folder.outbox(&server.url),
        mode,
        delivery: Delivery {
            protocol: server.protocol(),
            url: server.url.clone(),
            folder: order.folder.path().into(),
            ..Delivery::default()
        },
    };
    if let Err(error) = push.run(order) {
        push.delivery.errors.push(format!("{error:#}"));
    }
    let mut delivery = push.delivery;
    if mode != Mode::DryRun {
        delivery.waiting = (push.outbox.waiting().iter().map(|one| one.number)).collect();
    }
    for list in [
        &mut delivery.sent,
        &mut delivery.sent_before,
        &mut delivery.not_sent,
    ] {
        list.sort_unstable();
    }
    delivery
}

impl Push<'_> {
    fn run(&mut self, order: &Order) -> Result<()> {
        if self.mode != Mode::DryRun {
            order.folder.prepare()?;
            self.outbox.prepare()?;
        }
        let mut lock = match self.mode {
            Mode::Command => self.outbox.lock(true)?,
            _ => None,
        };
        let mut unstored = self.enqueue(order)?;
        // Builds that end meanwhile are left to this process, so it looks again after each round.
        loop {
            if self.mode == Mode::Background {
                lock = self.outbox.lock(false)?;
                let until = self.outbox.setback().and_then(|setback| setback.until);
                if lock.is_none() || until > Some(Timestamp::now()) {
                    return Ok(());
                }
            }
            let items = self.due(std::mem::take(&mut unstored), order.again)?;
            let may_go_on = self.send_all(items)?;
            drop(lock.take());
            if !may_go_on || self.mode == Mode::DryRun || self.outbox.waiting().is_empty() {
                return Ok(());
            }
            self.mode = Mode::Background;
        }
    }

    /// Puts the ordered builds in the outbox. Returns those that need no place there: a dry run's,
    /// and bare summaries, which the history keeps.
    fn enqueue(&mut self, order: &Order) -> Result<Vec<Item>> {
        let (folder, is_whole) = (&order.folder, order.builds.is_none());
        let root = folder.project_root().unwrap_or(order.project_root);
        // These are about any of the folder's builds, and not only the ordered ones.
        let mut warnings = Vec::new();
        let mut builds = (order.builds.clone()).map_or_else(|| folder.builds(&mut warnings), Ok)?;
        builds.retain(|build| !is_whole || is_history(build.experiment()));
        let summaries = match self.server.takes_summaries() {
            true => history::summaries(folder, root, &mut warnings)?,
            false => Vec::new(),
        };
        let summary_of: HashMap<_, _> = summaries.iter().map(|one| (&*one.id, one)).collect();
        let refused = self.outbox.refused();
        let mut ordered: Vec<(Parcel, Option<&Build>)> = Vec::new();
        for build in &builds {
            match build.bare_summary() {
                Some(bare) => ordered.push((parcel(&bare), Some(build))),
                // The predecessor's builds stay for good, and must not fail every `--all`.
                None if is_whole => warnings.push(build.why_left_out()),
                None => {
                    self.delivery.not_sent.push(build.number);
                    self.delivery.errors.push(build.why_left_out());
                }
            }
        }
        if is_whole {
            self.delivery.notes.extend(BTreeSet::from_iter(warnings));
            let deleted = summaries.iter().map(parcel).chain(refused.iter().cloned());
            ordered.extend(deleted.map(|parcel| (parcel, None)));
        }
        let mut seen = HashSet::default();
        ordered.retain(|(parcel, _)| seen.insert(parcel.id.clone()));

        let sent = (!order.again).then(|| self.outbox.sent()).transpose()?;
        let waiting = HashSet::from_iter(self.outbox.waiting().into_iter().map(|one| one.id));
        let (is_dry, mut unstored) = (self.mode == Mode::DryRun, Vec::new());
        for (parcel, build) in ordered {
            if sent.as_ref().is_some_and(|ids| ids.contains(&parcel.id)) {
                self.delivery.sent_before.push(parcel.number);
            } else if let Some(parcel) = refused.iter().find(|one| one.id == parcel.id) {
                match is_dry {
                    true => unstored.push((parcel.clone(), None)),
                    false => self.outbox.mark_waiting(parcel)?,
                }
            } else if !waiting.contains(&parcel.id) {
                let (summary, notes) = (summary_of.get(&*parcel.id), &mut self.delivery.notes);
                match (self.server).pack(&parcel.id, build, summary.copied(), root, notes) {
                    Ok(bytes) if build.is_some() && !is_dry => self.outbox.put(&parcel, &bytes)?,
                    Ok(bytes) => unstored.push((parcel, Some(bytes))),
                    Err(error) => self.delivery.give_up(parcel.number, error),
                }
            }
        }
        Ok(unstored)
    }

    /// What is waiting and `unstored`, oldest first.
    fn due(&self, unstored: Vec<Item>, again: bool) -> Result<Vec<Item>> {
        let (mut items, sent) = (unstored, self.outbox.sent()?);
        for parcel in self.outbox.waiting() {
            if again || !sent.contains(&parcel.id) {
                items.push((parcel, None));
            } else if self.mode != Mode::DryRun {
                self.outbox.discard(&parcel)?;
            }
        }
        items.sort();
        Ok(items)
    }

    /// Returns whether the server is fit for more.
    fn send_all(&mut self, items: Vec<Item>) -> Result<bool> {
        let mut bare: HashSet<_> = (items.iter().filter(|(_, bytes)| bytes.is_some()))
            .map(|(parcel, _)| parcel.clone())
            .collect();
        let (mut items, mut failure) = (items.into_iter().peekable(), None);
        while failure.is_none() && items.peek().is_some() {
            let (mut parcels, mut batch, mut size) = (Vec::new(), Vec::new(), 0);
            while parcels.len() < self.server.builds_in_a_batch()
                && size < BYTES_IN_A_BATCH
                && let Some((parcel, bytes)) = items.next()
            {
                match bytes.map_or_else(|| self.outbox.get(&parcel), Ok) {
                    Ok(bytes) => {
                        size += bytes.len();
                        batch.push(bytes);
                        parcels.push(parcel);
                    }
                    Err(error) => self.drop_damaged(&parcel, &error)?,
                }
            }
            failure = self.send(&parcels, &batch, &mut bare)?;
        }
        if self.mode == Mode::DryRun {
            return Ok(true);
        }
        self.delivery
            .not_sent
            .extend(bare.iter().map(|parcel| parcel.number));
        self.delivery
            .errors
            .extend(failure.as_ref().map(Failure::to_string));
        let setback = failure.map(|failure| Setback {
            until: match failure.remedy {
                Remedy::Wait(Some(wait)) => {
                    Timestamp::now().checked_add(wait.min(LONGEST_SILENCE)).ok()
                }
                _ => None,
            },
            message: failure.message,
        });
        let is_fit = setback.is_none();
        self.outbox.note_setback(setback).map(|()| is_fit)
    }

    /// Returns a failure that is the server's, and not this batch's. Settled builds leave `bare`.
    fn send(
        &mut self,
        parcels: &[Parcel],
        batch: &[Vec<u8>],
        bare: &mut HashSet<Parcel>,
    ) -> Result<Option<Failure>> {
        let receipt = match self.mode {
            Mode::DryRun => self.server.requests(batch).map(|requests| {
                self.delivery.requests.extend(requests);
                Default::default()
            }),
            _ => self.server.send(batch),
        };
        let is_the_batchs = receipt.as_ref().map_or(true, |receipt| {
            (receipt.failure.as_ref()).is_some_and(|failure| failure.remedy == Remedy::None)
        });
        if is_the_batchs && parcels.len() > 1 {
            let half = parcels.len() / 2;
            return match self.send(&parcels[..half], &batch[..half], bare)? {
                None => self.send(&parcels[half..], &batch[half..], bare),
                failure => Ok(failure),
            };
        }
        let Some(first) = parcels.first() else {
            return Ok(None);
        };
        let receipt = match receipt {
            Ok(receipt) => receipt,
            Err(error) => return self.drop_damaged(first, &error).map(|()| None),
        };
        self.delivery
            .note_remarks(first.number, receipt.rejected_spans, receipt.remarks);
        if let Some(rest) = &receipt.rest {
            self.outbox.put(first, rest)?;
        }
        match receipt.failure {
            Some(failure) if !is_the_batchs => return Ok(Some(failure)),
            Some(failure) => {
                if !bare.remove(first) {
                    self.outbox.mark_refused(first)?;
                }
                self.delivery.give_up(first.number, failure);
                return Ok(None);
            }
            None if self.mode == Mode::DryRun => {}
            None => self.outbox.mark_sent(parcels)?,
        }
        for parcel in parcels {
            bare.remove(parcel);
            match receipt.known.contains(&parcel.id) {
                true => self.delivery.sent_before.push(parcel.number),
                false => self.delivery.sent.push(parcel.number),
            }
        }
        Ok(None)
    }

    /// Without its damaged copy, the build is packed anew when it is next asked for.
    fn drop_damaged(&mut self, parcel: &Parcel, error: &anyhow::Error) -> Result<()> {
        let why = format!("its waiting copy is damaged: {error:#}");
        self.delivery.give_up(parcel.number, why);
        match self.mode {
            Mode::DryRun => Ok(()),
            _ => self.outbox.discard(parcel),
        }
    }
}

fn parcel(summary: &HistoryEntry) -> Parcel {
    let (number, id) = (summary.build, summary.id.clone());
    Parcel { number, id }
}

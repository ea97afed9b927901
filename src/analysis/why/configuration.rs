//! What the configuration cache did, and for a miss, the line that read what changed.

use super::problems::{self, Problems};
use crate::analysis::attribute::{Attribution, Location};
use crate::analysis::declarations::Declarations;
use crate::model::details::CacheState;
use crate::model::reason::{CacheInput, CacheMiss};
use crate::model::sources::Construct;
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct ConfigurationCache {
    /// `None` where the recording does not say.
    pub state: Option<CacheState>,
    /// Gradle's own words.
    pub reason: Option<String>,
    pub location: Option<Location>,
    pub advice: Option<String>,
    pub problems: Vec<Problems>,
}

impl ConfigurationCache {
    pub fn new(all: &Attribution) -> Self {
        let daemon = &all.recorded.processes[0];
        let state = daemon.details.configuration_cache;
        let miss =
            (daemon.timeline.cache_miss.as_ref()).filter(|_| state == Some(CacheState::Miss));
        let (location, advice) = (miss.filter(|miss| !miss.is_ordinary))
            .map(|miss| blame(Declarations(all), miss))
            .unzip();
        Self {
            state,
            problems: problems::grouped(all),
            reason: miss.map(|miss| miss.message.clone()),
            location: location.flatten(),
            advice: advice.map(Into::into),
        }
    }
}

fn blame(declarations: Declarations, miss: &CacheMiss) -> (Option<Location>, &'static str) {
    let named = (miss.input.clone()).and_then(|name| declarations.only(&Construct::Literal(name)));
    let copied = match miss.kind {
        CacheInput::Environment => declarations.all(&Construct::WholeEnvironment),
        CacheInput::SystemProperty => declarations.all(&Construct::AllSystemProperties),
        CacheInput::Other => Vec::new(),
    };
    match (named, copied.into_iter().next()) {
        (None, Some(block)) => (
            Some(block.start),
            "That line reads them all, so a change to any one discards the entry. Read only those that the build needs, by name.",
        ),
        (named, _) => (
            named,
            "Don't read that value while configuring: pass it to the task as a provider, without calling get().",
        ),
    }
}

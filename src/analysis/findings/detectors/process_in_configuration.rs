//! git or another program runs while settings or projects are configured.

use crate::analysis::findings::prelude::*;

pub fn detect<'a>(evidence: &Evidence<'a>) -> Vec<Claim<'a>> {
    let groups = by_place(
        evidence
            .events_where(|event| runs_process(event) && is_early(event))
            .map(suspect),
    );
    let groups = evidence.widened(groups, |event| is_early(event) && event.calls(WarmUp));
    let costly = evidence.costly(groups, Threshold::FAULT).into_iter();
    costly.map(|group| claim(evidence, group)).collect()
}

/// A cache hit runs again each process whose output the configuration read.
fn is_early(event: EventRef) -> bool {
    event.is_configuring() || event.phase == Some(Phase::CacheLoad)
}

/// Reading a process's output has no frame of its own: it is a buffered read that has to wait.
fn runs_process(event: EventRef) -> bool {
    let reads_pipe = !event.running && event.calls(Read) && event.calls(Buffered);
    let by_own_code = event.has_code() && !event.info().inner.any(&[WarmUp, Resolve, Walk]);
    event.calls(Process) && !event.calls(FindJdk) || reads_pipe && by_own_code
}

fn claim<'a>(evidence: &Evidence<'a>, group: Group<'a>) -> Claim<'a> {
    let on_hit = group.is_mostly(|event| event.phase == Some(Phase::CacheLoad));
    let advice = match on_hit || group.is_mostly(|event| event.shows(ValueSource)) {
        true => {
            "It is behind a provider, but the value is read too early. Hand the task the provider, and call get() only in its action"
        }
        false => "Wrap it in providers.exec and read the value only inside the task that needs it",
    };
    let place = (evidence.declarations.only(&Construct::ProviderExec))
        .filter(|_| on_hit && group.location.is_none());
    let claim = group.pointed_at(evidence.all, place).claim(
        "An external process runs while the build is configured",
        format!("{advice}: it then runs once, and only with that task."),
    );
    claim.with_detail(on_hit.then_some(
        "Its output is an input of the configuration cache, so a cache hit runs it too.",
    ))
}

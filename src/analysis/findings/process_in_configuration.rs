//! git or another program runs while settings or projects are configured.

use super::case::{Bar, Case, Words};
use crate::analysis::attribute::{Facts, Moment, Phase, Sign};
use crate::profile::StackId;

pub fn find(case: &mut Case) {
    // A cache hit runs again each process whose output the configuration read.
    let is_early =
        |moment: &Moment| case.is_configuring(moment) || moment.phase == Some(Phase::CacheLoad);
    let suspects = case
        .open()
        .filter(|(_, moment, facts)| runs_process(moment, *facts) && is_early(moment));
    let groups = case.by_place(suspects.map(|(at, moment, _)| (at, moment.stack)));
    for mut group in case.widened(groups, |moment| {
        is_early(moment) && case.all.facts(moment).inner.has(Sign::WarmUp)
    }) {
        if !case.stands_out(&group, Bar::FAULT) {
            continue;
        }
        let on_hit = case.percent(&group, |moment, _| moment.phase == Some(Phase::CacheLoad)) > 50;
        if on_hit && group.location.is_none() {
            case.point_at(
                &mut group,
                case.only_line(r"providers\s*\.\s*(exec|javaexec)\b"),
            );
        }
        let is_provider =
            on_hit || case.percent(&group, |_, facts| facts.all.has(Sign::ValueSource)) > 50;
        let advice = match is_provider {
            true => {
                "It is behind a provider, but the value is read too early. Hand the task the provider, and call get() only in its action"
            }
            false => {
                "Wrap it in providers.exec and read the value only inside the task that needs it"
            }
        };
        let words = Words {
            title: "An external process runs while the build is configured".into(),
            detail: on_hit.then(|| {
                "Its output is an input of the configuration cache, so a cache hit runs it too."
                    .into()
            }),
            advice: format!(
                "{advice}: it then runs once, and only with that task.{}",
                group.if_foreign()
            ),
        };
        case.report("process-in-configuration", group, words);
    }
}

/// Reading a process's output has no frame of its own: it is a buffered read that has to wait.
fn runs_process(moment: &Moment, facts: Facts) -> bool {
    let reads_pipe =
        !moment.running && facts.inner.has(Sign::Read) && facts.inner.has(Sign::Buffered);
    let by_own_code =
        facts.code != StackId::ROOT && !facts.inner.any(&[Sign::WarmUp, Sign::Resolve, Sign::Walk]);
    facts.inner.has(Sign::Process) && !facts.inner.has(Sign::FindJdk) || reads_pipe && by_own_code
}

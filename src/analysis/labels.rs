//! The labels by which a profile store can tell one build's samples from a fleet's.

use super::attribute::{Attribution, Moment};

pub type Labels<'a> = Vec<(&'a str, String)>;

/// Those of a whole process. One that is unknown is empty.
pub fn of_process(all: &Attribution, at: usize) -> Labels<'static> {
    let (processes, text) = (&all.recorded.processes, |value: &Option<String>| {
        value.clone().unwrap_or_default()
    });
    let build = &processes[0].details;
    vec![
        ("project", text(&build.project)),
        ("commit", text(&build.git_commit)),
        ("branch", text(&build.git_branch)),
        ("host_role", text(&build.host_role)),
        ("role", processes[at].role.to_string()),
    ]
}

pub fn of_sample(all: &Attribution, moment: &Moment) -> Labels<'static> {
    vec![
        (
            "task",
            all.task_of(moment)
                .map(|task| task.name.clone())
                .unwrap_or_default(),
        ),
        ("owner", all.owners[moment.owner].name.clone()),
    ]
}

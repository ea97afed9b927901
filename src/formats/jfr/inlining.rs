//! `jdk.CompilerInlining` events, which Flight Recorder writes only when asked to.

use super::{Object, visit_events};
use crate::model::Inlining;
use anyhow::Result;
use std::path::Path;

pub fn read_inlining(path: &Path) -> Result<Vec<Inlining>> {
    let mut decisions = Vec::new();
    visit_events(path, &["jdk.CompilerInlining"], |event| {
        decisions.extend(decision(event))
    })?;
    Ok(decisions)
}

fn decision(event: Object) -> Option<Inlining> {
    let (caller, callee) = (event.object("caller")?, event.object("callee")?);
    let method = |class: &str, method: Object| {
        let [name, descriptor] = ["name", "descriptor"].map(|field| method.text(field));
        Some([class.to_owned(), name?.into(), descriptor?.into()])
    };
    Some(Inlining {
        caller: method(&caller.object("type")?.text("name")?, caller)?,
        callee: method(&callee.text("type")?, callee)?,
        refused_because: match event.bool("succeeded")? {
            true => None,
            false => Some(event.text("message")?.into()),
        },
    })
}

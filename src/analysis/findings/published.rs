//! Advice for a fault in a published plugin, whose code its reader can't change.

use super::claim::Fault;
use super::group::Group;
use crate::analysis::attribute::{Activity, EventRef, OwnerKind};
use crate::model::operation::Operation;

/// Plugins that Gradle has a quicker way for.
const REMEDIES: [(&str, &str); 1] = [(
    "io.spring.dependency-management",
    "Remove the plugin, and import the BOM with implementation(platform(…)), for Spring Boot that of SpringBootPlugin.BOM_COORDINATES. Properties then no longer override its versions.",
)];

/// The advice as it is for the user's own code, and with what the user can do for a plugin's.
pub fn advice(fault: Fault, group: &Group, advice: String) -> String {
    use Fault::*;
    let is_in_code = match fault {
        ProcessInConfiguration
        | ResolutionInConfiguration
        | EagerTasks
        | ScanByBuildLogic
        | TaskGraphSearch
        | DynamicLookup
        | SlowLine => true,
        NetworkWait | LockWait => !group.is_mostly(|event| {
            event.calls(Activity::Repository) || event.calls(Activity::GradleCache)
        }),
        _ => false,
    };
    let Some(plugin) = published_plugin(group).filter(|_| is_in_code) else {
        return advice;
    };
    if let Some((_, remedy)) = REMEDIES.iter().find(|(id, _)| *id == plugin) {
        return (*remedy).into();
    }
    let applications = group
        .events
        .first()
        .into_iter()
        .flat_map(|event| event.all.operations(Operation::plugin));
    let jar = applications
        .filter(|(.., one)| one.name == plugin)
        .find_map(|(.., one)| one.jar.as_ref());
    let name = jar.map_or(plugin.to_owned(), |jar| format!("{plugin} ({jar})"));
    format!(
        "This code is in the plugin {name}, not in your build. Look for a setting that turns this work off, or for a newer version; or send its authors `gprof share`. For them: {advice}"
    )
}

/// The plugin that owns the group, or whose code most of a task's time is in.
fn published_plugin<'a>(group: &'a Group) -> Option<&'a str> {
    let plugin = |event: EventRef<'a>| {
        let class = event
            .view()
            .stacks
            .class(event.info().code)
            .filter(|class| !class.is_own())?;
        class
            .plugin
            .as_ref()
            .or(class.neighbours.first())
            .map(String::as_str)
    };
    match group.owner.kind {
        _ if group.location.is_some() => None,
        // Without the sources, a plugin in buildSrc looks like any other.
        _ if group.events.first()?.all.recorded.sources.files.is_empty() => None,
        _ if group.is_mostly(EventRef::has_own_code) => None,
        OwnerKind::Plugin => Some(&group.owner.name),
        _ => group
            .events
            .iter()
            .copied()
            .find_map(plugin)
            .filter(|&name| group.is_mostly(|event| plugin(event) == Some(name))),
    }
}

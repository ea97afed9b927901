//! The user's command, without what would spoil an audit.

use crate::workflow::experiment::Invocation;

const CACHE_FLAGS: [&str; 2] = ["--build-cache", "--no-build-cache"];
/// The options whose value may be a task's name.
const NAMING_TASKS: [&str; 5] = ["-x", "--exclude-task", "-p", "--project-dir", "--task"];

/// Takes out what would make every experiment find that everything ran, and says so in `notes`.
pub fn auditable(mut gradle: Invocation, notes: &mut Vec<String>) -> Invocation {
    let mut previous = String::new();
    gradle.retain_arguments(|word| {
        let word = word.to_string_lossy();
        let is_value = NAMING_TASKS.contains(&&*std::mem::replace(&mut previous, word.to_string()));
        let is_clean = !word.starts_with('-') && word.rsplit(':').next() == Some("clean");
        let forces_work = !is_value && (is_clean || ["--rerun-tasks", "--rerun"].contains(&&*word));
        notes.extend(
            forces_work
                .then(|| format!("`{word}` was left out of the command, since it forces work")),
        );
        !forces_work
    });
    gradle.without_flags(&CACHE_FLAGS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::OsString;

    #[test]
    fn what_forces_work_is_left_out() {
        let words = |line: &str| Vec::from_iter(line.split(' ').map(OsString::from));
        let (line, mut notes) = (
            "gradle clean :a:clean b --rerun -x clean --no-build-cache -Pa=b:clean",
            Vec::new(),
        );
        let gradle = auditable(Invocation::parse(&words(line)).unwrap(), &mut notes);
        assert_eq!(gradle.arguments(), words("b -x clean -Pa=b:clean"));
        assert_eq!(notes.len(), 3);
    }
}

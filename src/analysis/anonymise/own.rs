//! The project's own classes, which are private even in a package that is listed as public.

use crate::analysis::origin::Origin;
use crate::model::fingerprint::Entry;
use crate::model::naming::outer_class;
use crate::model::operation::OperationKind;
use crate::model::recorded::Recorded;
use std::collections::BTreeSet;

const CODE: [&str; 5] = [".class", ".java", ".kt", ".groovy", ".scala"];

/// Names have dots.
#[derive(Default)]
pub struct OwnClasses {
    classes: BTreeSet<String>,
    packages: BTreeSet<String>,
}

impl OwnClasses {
    /// Takes a top-level class. Compilers and processors put more beside it, so its package goes
    /// too, unless every build's stacks are made of that package.
    pub fn add(&mut self, class: &str) {
        use Origin::{Gradle, Groovy, Jdk, Kotlin};
        if !super::public::class(class) {
            return;
        }
        if let Some((package, _)) = class.rsplit_once('.')
            && !matches!(Origin::of_class(class), Gradle | Groovy | Jdk | Kotlin)
        {
            self.packages.insert(package.into());
        }
        self.classes.insert(class.into());
    }

    /// Those of its build logic, its tests and its tasks' inputs, for the project may be gone.
    pub fn add_recorded(&mut self, recorded: &Recorded) {
        (recorded.sources.classes.keys()).for_each(|class| self.add(class));
        let timelines = recorded.processes.iter().map(|process| &process.timeline);
        for operation in timelines.flat_map(|timeline| &timeline.operations) {
            if let OperationKind::TestClass(test) = &operation.kind {
                self.add(outer_class(&test.name));
            }
        }
        let sets = recorded.fingerprints.iter().flat_map(|all| &all.file_sets);
        for entry in sets.flat_map(|(_, set)| &set.entries) {
            // Gradle's and the JDK's folders start with `$`.
            if let Entry::File(file) = entry
                && let Some(stem) = CODE.iter().find_map(|it| file.path().strip_suffix(it))
                && !stem.starts_with('$')
            {
                // The package may begin at any folder.
                let dotted = outer_class(stem).replace('/', ".");
                let starts = dotted.match_indices('.').map(|(at, _)| at + 1);
                starts.chain([0]).for_each(|at| self.add(&dotted[at..]));
            }
        }
    }

    pub fn contains(&self, class: &str) -> bool {
        let outer = outer_class(class).trim_end_matches("_Decorated");
        let package = outer.rsplit_once('.').map_or("", |(package, _)| package);
        self.classes.contains(outer) || self.packages.contains(package)
    }
}

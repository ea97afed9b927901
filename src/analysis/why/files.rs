//! Whether a changed file is a person's work or a build's.

use crate::model::operation::{Operation, ancestors};
use crate::model::reason::InputChange;
use crate::model::timeline::Timeline;
use std::collections::BTreeSet;

pub struct Files<'a> {
    rewritten: &'a BTreeSet<String>,
    build_folders: BTreeSet<String>,
}

impl<'a> Files<'a> {
    pub fn new(timeline: &'a Timeline) -> Self {
        let mut build_folders = timeline.build_folders.clone();
        // An older recording does not name them, so they are taken to be in their usual places.
        if build_folders.is_empty() {
            let projects =
                (timeline.all(Operation::task)).flat_map(|(_, task)| ancestors(&task.path));
            let folder = |project: &str| format!("{}/build", project.replace(':', "/"));
            build_folders
                .extend(projects.map(|project| folder(project).trim_start_matches('/').into()));
        }
        build_folders.insert(".gradle".into());
        Self {
            rewritten: &timeline.rewritten,
            build_folders,
        }
    }

    /// Whether it lies in a build folder, or was written while this build ran.
    pub fn is_generated(&self, file: &str) -> bool {
        let mut folders = file.match_indices('/').map(|(at, _)| &file[..at]);
        self.rewritten.contains(file) || folders.any(|folder| self.build_folders.contains(folder))
    }

    /// Whether it is a file that no task declares, and that no build is known to write.
    pub fn is_edit(&self, input: &InputChange) -> bool {
        input.producer.is_none()
            && input
                .file
                .as_ref()
                .is_some_and(|file| !self.is_generated(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folders_name_decides_nothing() {
        let timeline = Timeline {
            build_folders: ["src/app/out".into()].into(),
            rewritten: ["src/main/resources/stamp".into()].into(),
            ..Timeline::default()
        };
        let files = Files::new(&timeline);
        for file in [
            "src/app/out/tmp/jar/MANIFEST.MF",
            "src/main/resources/stamp",
        ] {
            assert!(files.is_generated(file), "{file}");
        }
        for file in [
            "api/openapi.yaml",
            "java/acme/build/Tool.java",
            "src/app/outer/a",
        ] {
            assert!(!files.is_generated(file), "{file}");
        }
    }
}

//! Finds the line behind a cost that no stack of the user's shows, by reading the build logic.

use super::case::Case;
use super::group::Group;
use crate::analysis::attribute::{Location, OwnerKind};
use crate::profile::sources::{parent_path, usual_scripts};
use crate::profile::timeline::OperationKind;
use regex::Regex;
use std::ops::Range;

/// How far into a block a line is looked for.
const BLOCK_LINES: usize = 40;

impl Case<'_, '_> {
    /// The lines of build logic that match, comments aside.
    pub fn lines_matching(&self, pattern: &str) -> Vec<Location> {
        let Ok(pattern) = Regex::new(pattern) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for (path, text) in self
            .all
            .recorded
            .sources
            .files
            .iter()
            .filter(|(_, text)| pattern.is_match(text))
        {
            let is_code = |text: &str| {
                !["//", "*", "/*", "import "]
                    .iter()
                    .any(|start| text.trim_start().starts_with(start))
            };
            let lines = (1..)
                .zip(text.lines())
                .filter(|(_, text)| is_code(text) && pattern.is_match(text));
            found.extend(lines.map(|(line, _)| Location {
                path: path.clone(),
                line,
            }));
        }
        found
    }

    /// Whether a line at most `reach` lines from one of the group's matches.
    pub fn has_line(&self, group: &Group, reach: u32, pattern: &str) -> bool {
        let is_near = |found: &Location| {
            group
                .location
                .as_ref()
                .is_some_and(|place| place.path == found.path)
                && group
                    .lines
                    .iter()
                    .any(|line| line.abs_diff(found.line) <= reach)
        };
        self.lines_matching(pattern).iter().any(is_near)
    }

    /// The matching line, unless there are several to choose from.
    pub fn only_line(&self, pattern: &str) -> Option<Location> {
        <[_; 1]>::try_from(self.lines_matching(pattern))
            .ok()
            .map(|[only]| only)
    }

    /// Moves the blame to this line. A task stays the owner of its time.
    pub fn point_at(&self, group: &mut Group, place: Option<Location>) {
        let Some(place) = place else { return };
        if let Some(owner) = self
            .all
            .owner_of_file(&place.path)
            .filter(|_| group.owner.kind != OwnerKind::Task)
        {
            group.owner = owner;
        }
        (group.lines, group.location) = (vec![place.line], Some(place));
    }

    /// Where the task is registered: in its project's script, else a parent's, else anywhere.
    pub fn declaration(&self, task: &str) -> Option<Location> {
        let name = regex::escape(task.rsplit(':').next()?);
        let pattern = format!(
            r#"(register|create|task)\b[^"'\n]*["']{name}["']|\btask\s+{name}\b|\bval\s+{name}\b.*\bby\s+tasks"#
        );
        let found = self.lines_matching(&pattern);
        let operations = &self.all.views[0].operations;
        let is_build = |path: &&str| {
            (operations.of_kind(OperationKind::Configuration)).any(|(_, one)| one.name == *path)
        };
        // The projects of buildSrc or an included build have no parent outside it.
        let projects = std::iter::successors(parent_path(task), |path| {
            parent_path(path).filter(|_| !is_build(path))
        });
        let mut scripts = projects.flat_map(|project| {
            let applied = (operations.of_kind(OperationKind::Script))
                .filter(move |(_, script)| script.target.as_deref() == Some(project));
            (applied.map(|(_, script)| script.name.clone())).chain(usual_scripts(project))
        });
        let own = scripts.find_map(|script| found.iter().find(|place| place.path == script));
        own.or(found.first().filter(|_| found.len() == 1)).cloned()
    }

    /// The first matching line in the task's block, else the task's declaration.
    pub fn line_in_task(&self, task: &str, pattern: &str) -> Option<Location> {
        let start = self.declaration(task)?;
        self.line_in_block(&start, pattern).or(Some(start))
    }

    /// The first matching line in the body of a class of the project's.
    pub fn line_in_class(&self, class: &str, pattern: &str) -> Option<Location> {
        let name = regex::escape(class.rsplit(['.', '$']).next()?);
        self.line_in_block(&self.only_line(&format!(r"\bclass\s+{name}\b"))?, pattern)
    }

    fn line_in_block(&self, start: &Location, pattern: &str) -> Option<Location> {
        let block = self.block(start);
        self.lines_matching(pattern)
            .into_iter()
            .find(|place| place.path == start.path && block.contains(&place.line))
    }

    /// The line and those of the block that it opens.
    pub fn block(&self, start: &Location) -> Range<u32> {
        let text = self.all.recorded.sources.files.get(&start.path);
        let lines = text.into_iter().flat_map(|text| text.lines());
        let (mut depth, mut end) = (0, start.line);
        for line in lines.skip(start.line as usize - 1).take(BLOCK_LINES) {
            depth += line.matches('{').count() as i64 - line.matches('}').count() as i64;
            end += 1;
            if depth <= 0 {
                break;
            }
        }
        start.line..end
    }

    /// Whether the line is in a block whose first line matches.
    pub fn is_in_block(&self, place: &Location, pattern: &str) -> bool {
        (self.lines_matching(pattern).iter())
            .any(|start| start.path == place.path && self.block(start).contains(&place.line))
    }
}

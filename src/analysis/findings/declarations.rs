//! Finds the line behind a cost that no stack of the user's shows, by reading the build logic.

use super::case::Case;
use super::group::Group;
use crate::analysis::attribute::{Location, OwnerKind};
use crate::profile::sources::{parent_path, usual_scripts};
use regex::Regex;

/// How far into a block a line is looked for.
const BLOCK_LINES: u32 = 40;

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
        let mut scripts = std::iter::successors(parent_path(task), |path| parent_path(path))
            .flat_map(usual_scripts);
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
        let text = |line| {
            self.all
                .recorded
                .sources
                .line(&start.path, line)
                .unwrap_or("")
        };
        let mut depth = 0;
        let is_open = |&line: &u32| {
            let was_open = depth > 0 || line == start.line;
            depth +=
                text(line).matches('{').count() as i64 - text(line).matches('}').count() as i64;
            was_open
        };
        let block: Vec<_> = (start.line..start.line + BLOCK_LINES)
            .take_while(is_open)
            .collect();
        self.lines_matching(pattern)
            .into_iter()
            .find(|place| place.path == start.path && block.contains(&place.line))
    }
}

//! Finds the line behind a cost that no stack of the user's shows, in the source index.

use super::attribute::{Attribution, Location};
use crate::profile::operation::{parent_path, task_name};
use crate::profile::sources::{Construct, Declaration, usual_scripts};

/// A line of build logic, and the last line of the block that it opens.
#[derive(Clone)]
pub struct Block {
    pub start: Location,
    end: u32,
}

impl Block {
    pub fn contains(&self, place: &Location) -> bool {
        self.start.path == place.path && (self.start.line..=self.end).contains(&place.line)
    }
}

#[derive(Clone, Copy)]
pub struct Declarations<'a>(pub &'a Attribution<'a>);

impl Declarations<'_> {
    pub fn all(self, construct: &Construct) -> Vec<Block> {
        let files = self.0.recorded.sources.files.iter();
        let blocks = files.flat_map(|(path, file)| {
            file.lines_of(construct)
                .map(|&Declaration(_, line, end)| Block {
                    start: Location {
                        path: path.clone(),
                        line,
                    },
                    end,
                })
        });
        blocks.collect()
    }

    /// Its line, unless there are several to choose from.
    pub fn only(self, construct: &Construct) -> Option<Location> {
        let [only] = self.all(construct).try_into().ok()?;
        Some(only.start)
    }

    /// Whether the line is in a block that this construct opens.
    pub fn is_in(self, construct: &Construct, place: &Location) -> bool {
        self.all(construct)
            .iter()
            .any(|block| block.contains(place))
    }

    /// Where the task is registered.
    pub fn task(self, path: &str) -> Option<Block> {
        self.nearest(path, &Construct::Task(task_name(path).into()))
    }

    /// The construct in the script of the task's project, else a parent's, else its only one.
    pub fn nearest(self, path: &str, construct: &Construct) -> Option<Block> {
        let (found, applied) = (self.all(construct), self.0.applied());
        // The projects of buildSrc or an included build have no parent outside it.
        let projects = std::iter::successors(parent_path(path), |project| {
            parent_path(project).filter(|_| !applied.builds.contains(*project))
        });
        let mut scripts = projects.flat_map(|project| {
            let own = applied.scripts.get(project).into_iter().flatten().cloned();
            own.chain(usual_scripts(project))
        });
        let own = scripts.find_map(|script| found.iter().find(|block| block.start.path == script));
        own.or(found.first().filter(|_| found.len() == 1)).cloned()
    }

    /// The construct's first line in the task's block, else the task's own.
    pub fn in_task(self, path: &str, construct: &Construct) -> Option<Location> {
        let block = self.task(path)?;
        self.in_block(&block, construct).or(Some(block.start))
    }

    /// The construct's first line in a class of the project's.
    pub fn in_class(self, class: &str, construct: &Construct) -> Option<Location> {
        let name = class.rsplit(['.', '$']).next()?;
        let [block] = self.all(&Construct::Class(name.into())).try_into().ok()?;
        self.in_block(&block, construct)
    }

    fn in_block(self, block: &Block, construct: &Construct) -> Option<Location> {
        let mut lines = self.all(construct).into_iter().map(|found| found.start);
        lines.find(|place| block.contains(place))
    }
}

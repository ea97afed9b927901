//! What a scenario does to the project and its caches between builds, and how that is undone.

pub mod git;
pub mod installation;
pub mod journal;
pub mod steps;

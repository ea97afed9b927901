//! `bench`, `diff`, `share` and CI: on real builds, and on recordings whose times are made up.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod command_line;
mod damage;
mod made_up;
mod recipes;
mod scenarios;
mod sharing;
mod trend;

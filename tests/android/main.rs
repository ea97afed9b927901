//! `gprof frames`, `gprof art-profile` and `gprof gc`, driven as a user does.

#[path = "../support/mod.rs"]
mod support;

mod art_profile;
mod frames;
mod gc_art;
mod gc_jvm;
mod inputs;
#[cfg(unix)]
mod polling;

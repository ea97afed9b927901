//! `gprof frames`, `gprof art-profile` and `gprof gc`, driven as a user does.

mod art_profile;
mod frames;
mod gc_art;
mod gc_jvm;
#[cfg(unix)]
mod polling;
mod support;

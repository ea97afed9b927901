//! Where Windows keeps things.

use std::env;
use std::path::PathBuf;

/// It is not below `TEMP`, on which a daemon, an IDE and a terminal may disagree.
pub fn default_runtime_folder() -> PathBuf {
    let local = super::user_folder(".cache").unwrap_or_else(env::temp_dir);
    local.join(r"gprof\run")
}

/// Where this user's JVMs share their counters.
pub fn perf_data_folder() -> Option<PathBuf> {
    Some(env::temp_dir().join(format!("hsperfdata_{}", env::var("USERNAME").ok()?)))
}

/// Java and gprof both take the user's profile folder, whatever `HOME` says.
pub fn javas_user_home() -> Option<PathBuf> {
    env::home_dir()
}

//! Where Linux and macOS keep things.

use nix::unistd::{User, geteuid};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// It is in `/tmp` so that a daemon, an IDE and a terminal agree on it whatever their
/// environments, and so that profilers get paths without commas or percent signs.
pub fn default_runtime_folder() -> PathBuf {
    format!("/tmp/gprof-{}", geteuid()).into()
}

/// Where JVMs keep their counters and attach sockets, whatever `java.io.tmpdir` says.
pub fn jvm_temp_folder() -> PathBuf {
    // HotSpot asks macOS itself, so TMPDIR has no say there either.
    static ON_MACOS: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        let mut getconf = Command::new("/usr/bin/getconf");
        let answer = getconf.arg("DARWIN_USER_TEMP_DIR").output().ok()?;
        Some(str::from_utf8(&answer.stdout).ok()?.trim_end().into())
    });
    match cfg!(target_os = "macos") {
        true => ON_MACOS.clone().unwrap_or_else(std::env::temp_dir),
        false => "/tmp".into(),
    }
}

/// Where this user's JVMs share their counters.
pub fn perf_data_folder() -> Option<PathBuf> {
    let user = User::from_uid(geteuid()).ok()??.name;
    Some(jvm_temp_folder().join(format!("hsperfdata_{user}")))
}

/// The home folder that Java uses. It comes from the user database, not from `HOME`.
pub fn javas_user_home() -> Option<PathBuf> {
    Some(User::from_uid(geteuid()).ok()??.dir)
}

//! Finding files.

use std::path::{Path, PathBuf};
use std::{env, fs};

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")
}

/// Every file in the folder and below it, by its path from there, sorted.
pub fn files_below(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            files.extend(
                files_below(&entry.path())
                    .iter()
                    .map(|path| format!("{name}/{path}")),
            );
        } else {
            files.push(name);
        }
    }
    files.sort();
    files
}

/// Other people's files, which a lone clone doesn't have. Tests that read them are named `public_…`.
#[track_caller]
pub fn public_sample(name: &str) -> Vec<u8> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/samples");
    let path = env::var_os("GPROF_TEST_SAMPLES")
        .map_or_else(beside, PathBuf::from)
        .join(name);
    fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

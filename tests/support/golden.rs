//! Output that is compared with a committed file.

use std::path::Path;
use std::{env, fs};

const ACCEPT: &str = "GPROF_TEST_ACCEPT";

/// With `GPROF_TEST_ACCEPT=1`, rewrites the file instead.
#[track_caller]
pub fn check_golden(file: &Path, actual: &str) {
    let golden = fs::read_to_string(file).unwrap_or_default();
    if golden == actual {
        return;
    }
    if env::var(ACCEPT).is_ok_and(|value| value == "1") {
        return fs::write(file, actual).unwrap();
    }
    let pairs = golden.lines().zip(actual.lines());
    let same = pairs.take_while(|(old, new)| old == new).count();
    let [old, new] = [&golden, actual].map(|text| text.lines().nth(same).unwrap_or("(the end)"));
    panic!(
        "{}:{} differs\n  golden: {old}\n  now:    {new}\n\
         If the change is meant, run the test with {ACCEPT}=1 and review `git diff`.",
        file.display(),
        same + 1
    );
}

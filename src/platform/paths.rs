//! The several spellings of one path.

use std::io;
use std::path::{Path, PathBuf};
use unicode_normalization::UnicodeNormalization;

/// Whether paths have backslashes, and match in any letter case.
pub const LIKE_WINDOWS: bool = cfg!(windows);

/// As `Path::canonicalize`, but without the `\\?\` on Windows, which Java and `cmd` can't take.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    #[cfg(windows)]
    return dunce::canonicalize(path);
    #[cfg(unix)]
    path.canonicalize()
}

/// `canonical`, as a method.
pub trait Canonical {
    fn canonical(&self) -> io::Result<PathBuf>;
}

impl Canonical for Path {
    fn canonical(&self) -> io::Result<PathBuf> {
        canonical(self)
    }
}

/// One spelling for a folder that `current_dir` or Java named. Windows keeps the letter case, short
/// names and links that were typed. macOS may return an accent apart from its letter, and Java joins them.
pub fn normalized(folder: &Path) -> PathBuf {
    match std::env::consts::OS {
        "windows" => canonical(folder).unwrap_or(folder.into()),
        "macos" => composed(folder),
        _ => folder.into(),
    }
}

fn composed(path: &Path) -> PathBuf {
    (path.to_str()).map_or(path.into(), |text| String::from_iter(text.nfc()).into())
}

/// The file's path for a JVM's diagnostic command. On Windows the folder's short name stands in for
/// one with characters that the command would misread, if the volume has short names.
pub fn for_jcmd(file: &Path) -> PathBuf {
    #[cfg(windows)]
    if let Some((folder, name)) = file.parent().zip(file.file_name())
        && (folder.to_string_lossy()).contains(|c: char| !c.is_ascii() || ",%".contains(c))
    {
        use std::os::windows::ffi::{OsStrExt, OsStringExt};
        use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
        let long: Vec<_> = folder.as_os_str().encode_wide().chain([0]).collect();
        let mut short = [0; 1024];
        // SAFETY: `long` ends in a zero, and it writes no more than the length that it is given.
        let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), 1024) };
        if let Some(short) = short.get(..length as usize).filter(|_| length > 0) {
            return Path::new(&std::ffi::OsString::from_wide(short)).join(name);
        }
    }
    file.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accent_joins_its_letter_as_in_java() {
        for spelling in ["/Users/a/cafe\u{301}", "/Users/a/caf\u{e9}"] {
            assert_eq!(
                composed(Path::new(spelling)),
                Path::new("/Users/a/caf\u{e9}")
            );
        }
    }
}

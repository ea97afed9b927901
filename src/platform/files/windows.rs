//! Links and locks on Windows. Access lists are not read: what gprof makes inherits those of the
//! user's profile folder, which is private.

use crate::platform::{folders, paths, wait_until};
use sha2::{Digest, Sha256};
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_DELETE_ON_CLOSE;

/// How long a virus scanner, an indexer or a reader gets to close a file.
const IN_USE_LIMIT: Duration = Duration::from_secs(2);

pub fn is_ours(_file: &Metadata) -> bool {
    true
}

pub fn is_writable_by_all(_file: &Metadata) -> bool {
    false
}

/// Takes a folder. Only trying tells.
pub fn can_write(path: &Path) -> bool {
    tempfile::tempfile_in(path).is_ok()
}

pub fn can_execute(path: &Path) -> bool {
    path.is_file()
}

pub fn changeable_by_others(_file: &Path, _named: bool) -> io::Result<Option<&Path>> {
    Ok(None)
}

pub fn make_private_folder(path: &Path) -> io::Result<bool> {
    fs::create_dir_all(path).map(|()| true)
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn open_own(path: &Path) -> Option<File> {
    File::open(path).ok()
}

/// Without the privilege for a symbolic link, a folder gets a junction. A file then gets an error.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let resolved = link.parent().unwrap_or(link).join(target);
    match resolved.is_dir() {
        true => symlink_dir(target, link).or_else(|_| junction::create(resolved, link))?,
        false => symlink_file(target, link)?,
    }
    // Wine reports success, and makes nothing.
    link.symlink_metadata().map(drop)
}

/// A symbolic link needs a privilege, so this is a file that holds the target's path. The agent's
/// `Hook` reads it too.
pub fn make_pointer(target: &Path, pointer: &Path) -> io::Result<()> {
    fs::write(pointer, target.to_string_lossy().as_bytes())
}

pub fn follow_pointer(pointer: &Path) -> PathBuf {
    fs::read(pointer).map(path_from_bytes).unwrap_or_default()
}

/// A file that another program has open can't be replaced, so this tries for a while.
pub fn persist<F>(file: tempfile::NamedTempFile<F>, path: &Path) -> io::Result<()> {
    let (closed, mut result) = (file.into_temp_path(), Ok(()));
    wait_until(IN_USE_LIMIT, || {
        result = fs::rename(&closed, path);
        !result.as_ref().is_err_and(is_in_use)
    });
    result
}

fn is_in_use(error: &io::Error) -> bool {
    let code = error.raw_os_error().unwrap_or(0) as u32;
    [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION].contains(&code)
}

pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Waits for the lock on a folder. It is held until the result is dropped or the process ends.
pub fn lock(folder: &Path) -> io::Result<File> {
    let mut denials = 0;
    loop {
        match lock_folder(folder) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => {}
            // Access is denied for a moment while the last holder's file is being deleted.
            Err(error) if is_in_use(&error) && denials < 400 => denials += 1,
            result => return result,
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The lock on a file or folder, if no living process holds it.
pub fn try_lock(path: &Path) -> Option<File> {
    match path.is_dir() {
        true => lock_folder(path).ok(),
        false => File::open(path).ok().filter(|file| file.try_lock().is_ok()),
    }
}

/// Windows can't lock a folder, and an open file inside it would keep it from being deleted. So its
/// lock is a file elsewhere, which only one process can have open.
fn lock_folder(folder: &Path) -> io::Result<File> {
    let name = paths::canonical(folder)?.to_string_lossy().to_lowercase();
    let locks = folders::default_runtime_folder();
    fs::create_dir_all(&locks)?;
    let mut options = OpenOptions::new();
    options.write(true).create(true).share_mode(0);
    options.custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    options.open(locks.join(format!("{}.lock", hex::encode(Sha256::digest(name)))))
}

pub fn bytes_on_disk(file: &Metadata) -> u64 {
    file.len()
}

/// A new file has its folder's access rules.
pub fn give_to_owner_of(_other: &Metadata, _file: &File) -> io::Result<()> {
    Ok(())
}

pub fn copy_content(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::copy(from, to).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

    #[test]
    fn a_locked_folder_is_locked_in_any_spelling_and_can_be_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let shouted = PathBuf::from(folder.path().to_string_lossy().to_uppercase());
        let held = lock(folder.path()).unwrap();
        assert!(try_lock(&shouted).is_none());
        drop(held);
        let _held = try_lock(&shouted).unwrap();
        fs::remove_dir(&folder).unwrap();
    }

    #[test]
    fn a_file_is_replaced_once_its_reader_has_closed_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let fresh = || tempfile::NamedTempFile::new_in(&folder).unwrap();
        fs::write(&path, "old").unwrap();
        let reader = File::options()
            .read(true)
            .share_mode(FILE_SHARE_READ)
            .open(&path)
            .unwrap();
        assert!(persist(fresh(), &path).is_err());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(20));
            drop(reader);
        });
        persist(fresh(), &path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"");
    }
}

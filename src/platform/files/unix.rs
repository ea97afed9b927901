//! Owners, permissions, links and locks on Linux and macOS.

use nix::errno::Errno;
use nix::unistd::{AccessFlags, Whence, access, geteuid, lseek};
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub fn is_ours(file: &Metadata) -> bool {
    file.uid() == geteuid().as_raw()
}

pub fn is_writable_by_all(file: &Metadata) -> bool {
    file.mode() & 0o002 != 0
}

pub fn can_write(path: &Path) -> bool {
    access(path, AccessFlags::W_OK).is_ok()
}

pub fn can_execute(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

/// The first part of a canonical path that another user can change. If the user `named` this
/// path, its owners are trusted, except in a folder where anyone could have made it.
pub fn changeable_by_others(file: &Path, named: bool) -> io::Result<Option<&Path>> {
    let mut in_shared_folder = false;
    for path in file.ancestors().collect::<Vec<_>>().into_iter().rev() {
        let found = path.metadata()?;
        let sticky = found.is_dir() && found.mode() & 0o1000 != 0;
        let foreign = found.uid() != 0 && !is_ours(&found) && (!named || in_shared_folder);
        in_shared_folder = is_writable_by_all(&found);
        if foreign || in_shared_folder && !sticky {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Makes the folder if it is missing, and returns whether only this user can write in it.
pub fn make_private_folder(path: &Path) -> io::Result<bool> {
    let _ = DirBuilder::new().mode(0o700).create(path);
    let found = path.symlink_metadata()?;
    Ok(found.is_dir() && is_ours(&found) && found.mode() & 0o022 == 0)
}

/// Options that create a file which only this user can read.
pub fn private_file() -> OpenOptions {
    OpenOptions::new().mode(0o600).clone()
}

/// Opens a plain file of this user in a shared folder. It follows no link and waits for no pipe.
pub fn open_own(path: &Path) -> Option<File> {
    let flags = nix::libc::O_NOFOLLOW | nix::libc::O_NONBLOCK;
    let file = File::options()
        .read(true)
        .custom_flags(flags)
        .open(path)
        .ok()?;
    let found = file.metadata().ok()?;
    (found.is_file() && is_ours(&found)).then_some(file)
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes a link that only gprof and its agent follow.
pub fn make_pointer(target: &Path, pointer: &Path) -> io::Result<()> {
    symlink(target, pointer)
}

/// A path that opens what `make_pointer` pointed to.
pub fn follow_pointer(pointer: &Path) -> PathBuf {
    pointer.to_owned()
}

/// Gives a finished file its name in one step, in the place of any other.
pub fn persist<F>(file: tempfile::NamedTempFile<F>, path: &Path) -> io::Result<()> {
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// The reverse of `OsStr::as_encoded_bytes`.
pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    std::ffi::OsString::from_vec(bytes).into()
}

/// Waits for the lock on a folder. It is held until the result is dropped or the process ends.
pub fn lock(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock().map(|()| file)
}

/// The lock on a file or folder, if no living process holds it.
pub fn try_lock(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

/// What the file takes on disk, which for a sparse one is less than its length.
pub fn bytes_on_disk(file: &Metadata) -> u64 {
    file.blocks() * 512
}

/// Gives `file` the owner and group of another. Only root may name another owner.
pub fn give_to_owner_of(other: &Metadata, file: &File) -> io::Result<()> {
    std::os::unix::fs::fchown(file, Some(other.uid()), Some(other.gid()))
}

/// Copies a file's content, and leaves its holes empty.
pub fn copy_content(from: &Path, to: &Path) -> io::Result<()> {
    let (mut input, found) = (File::open(from)?, from.metadata()?);
    if bytes_on_disk(&found) >= found.len() {
        // Where the file system can, this shares the blocks.
        return std::fs::copy(from, to).map(drop);
    }
    let (mut output, mut offset) = (File::create(to)?, 0);
    loop {
        let start = match lseek(&input, offset, Whence::SeekData) {
            Err(Errno::ENXIO) => return output.set_len(found.len()),
            start => start?,
        };
        offset = lseek(&input, start, Whence::SeekHole)?;
        input.seek(SeekFrom::Start(start as u64))?;
        output.seek(SeekFrom::Start(start as u64))?;
        io::copy(&mut (&input).take((offset - start) as u64), &mut output)?;
    }
}

//! Files that appear whole or not at all.

use crate::platform::{files, paths};
use anyhow::{Context, Result};
use std::fs::{File, OpenOptions};
use std::io::{BufWriter, Write};
use std::path::Path;

/// Starts the name of a file that is still being written.
pub const PARTIAL_PREFIX: &str = ".gprof-partial-";

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |out| Ok(out.write_all(bytes.as_ref())?))
}

/// Replaces `path` itself, so a link planted there is never written through.
pub fn write_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace(path, |_| Ok(()), write)
}

/// Edits or makes a file of the user's. A link stays a link, and the owner and permissions stay.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = paths::canonical(path).unwrap_or(path.into());
    let adjust = |file: &File| match path.metadata() {
        Ok(old) => {
            // Only root can give a file away, and only root's edit would otherwise lock its owner out.
            let _ = files::give_to_owner_of(&old, file);
            file.set_permissions(old.permissions())
        }
        Err(_) => {
            let folder = path.parent().and_then(|folder| folder.metadata().ok());
            let _ = folder.map(|folder| files::give_to_owner_of(&folder, file));
            Ok(())
        }
    };
    replace(&path, adjust, |out| Ok(out.write_all(bytes)?))
}

fn replace(
    path: &Path,
    adjust: impl FnOnce(&File) -> std::io::Result<()>,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let failed = || format!("can't write {}", path.display());
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    // Opened by hand, because tempfile's own files ignore the umask.
    let create = |name: &Path| OpenOptions::new().write(true).create_new(true).open(name);
    let mut partial = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .make_in(folder.unwrap_or(Path::new(".")), create)
        .with_context(failed)?;
    adjust(partial.as_file()).with_context(failed)?;
    let mut out = BufWriter::with_capacity(1 << 18, partial.as_file_mut());
    write(&mut out).with_context(failed)?;
    out.flush().with_context(failed)?;
    drop(out);
    files::persist(partial, path).with_context(failed)
}

//! Files that appear whole or not at all.

use anyhow::{Context, Result};
use std::fs::OpenOptions;
use std::io::{BufWriter, Write};
use std::path::Path;

/// Starts the name of a file that is still being written.
pub const PARTIAL_PREFIX: &str = ".gprof-partial-";

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |out| Ok(out.write_all(bytes.as_ref())?))
}

/// Replaces `path` itself, so a link planted there is never written through.
pub fn write_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let failed = || format!("can't write {}", path.display());
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    // Opened by hand, because tempfile's own files ignore the umask.
    let create = |name: &Path| OpenOptions::new().write(true).create_new(true).open(name);
    let mut partial = tempfile::Builder::new()
        .prefix(PARTIAL_PREFIX)
        .make_in(folder.unwrap_or(Path::new(".")), create)
        .with_context(failed)?;
    let mut out = BufWriter::with_capacity(1 << 18, partial.as_file_mut());
    write(&mut out).with_context(failed)?;
    out.flush().with_context(failed)?;
    drop(out);
    crate::platform::files::persist(partial, path).with_context(failed)
}

//! Reads a patch that somebody else has made.

use super::{Originals, Patch, Versions, content};
use crate::capture::git::{self, Git};
use crate::formats::text;
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::io::Read;

impl Patch {
    /// What git makes of a diff in the first copy, which no build has touched. The copy is left as it was.
    pub fn of_diff(diff: &[u8], originals: Originals) -> Result<Self> {
        let (copy, file) = (
            &originals.copies[0],
            originals.lab.workspace.path().join("tried.patch"),
        );
        let mut decoded = Vec::new();
        text::decoded(diff).read_to_end(&mut decoded)?;
        // git takes a last line without its end, as a paste leaves it, for damage.
        decoded.extend((!decoded.ends_with(b"\n")).then_some(b'\n'));
        let with_lf = regex::bytes::Regex::new(r"\r\n")?
            .replace_all(&decoded, b"\n")
            .into_owned();
        let top = git::top(&copy.root)
            .filter(|top| top.starts_with(&copy.folder))
            .unwrap_or(&copy.root);
        let below = format!("--directory={}", copy.root.strip_prefix(top)?.display());
        let mut refusal = None;
        // `git diff` names files from the checkout's top, and other programs from where they ran.
        let folders = [&*below, "--directory="];
        // An exact fit comes first, so that the files keep their line ends.
        let ways = ["--no-ignore-whitespace", "--ignore-whitespace"]
            .into_iter()
            .flat_map(|blanks| {
                [&decoded, &with_lf]
                    .into_iter()
                    .flat_map(move |diff| folders.map(|folder| (blanks, diff, folder)))
            });
        let is_gits = regex::bytes::Regex::new(r"(?m)^diff --git ")?.is_match(&decoded);
        let mut ways = Vec::from_iter(ways);
        // A new file fits anywhere, and has the line ends of the patch's own lines.
        let is_converted = regex::bytes::Regex::new(r"(?m)^@@ .*\r$")?.is_match(&decoded);
        ways.sort_by_key(|&(blanks, diff, folder)| {
            (
                blanks == "--ignore-whitespace",
                is_converted && *diff != with_lf,
                is_gits && folder == below,
            )
        });
        for (blanks, diff, folder) in ways {
            fs::write(&file, diff)?;
            let git = format!("--git-dir={}", top.join(".git").display());
            let apply = [
                &*git,
                "apply",
                blanks,
                "--whitespace=nowarn",
                folder,
                &file.to_string_lossy(),
            ]
            .map(String::from);
            match Git::at(top).run(&apply) {
                Ok(_) => return Self::of_edits_in(originals),
                Err(error) if error.is::<git::Missing>() => {
                    bail!("--try applies the patch with git; put that on PATH")
                }
                Err(error) => _ = refusal.get_or_insert(error),
            }
        }
        bail!(
            "the patch does not fit the project: {}",
            refusal.context("git gave no answer")?
        )
    }

    fn of_edits_in(originals: Originals) -> Result<Self> {
        let (copy, mut patch) = (&originals.copies[0], Self::default());
        let gone = copy
            .own_files()
            .filter(|name| !copy.root.join(name).exists());
        for name in copy.written().map(|path| copy.name_of(&path)).chain(gone) {
            let (old, new) = (originals.read(&name)?, content(&copy.root.join(&name))?);
            patch.0.insert(name, Versions { old, new });
        }
        ensure!(
            !patch.is_empty(),
            "the patch changes no file of the project"
        );
        Self::default().write(&patch, copy)?;
        Ok(patch)
    }
}

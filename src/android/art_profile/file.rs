//! Tells the files that hold profiles or code apart by their first bytes.

use super::binary::{self, BinaryProfile};
use super::bytes::read_all;
use super::dex::{self, Dex};
use super::rules::Rules;
use crate::formats::text;
use anyhow::{Context, Result, bail, ensure};
use std::io::{Read, Seek};
use zip::ZipArchive;

const ZIP_MAGIC: &[u8] = b"PK";
/// In an APK, a bundle, a `.dm` and a library's `.aar`.
const PROFILE_ENTRIES: [&str; 4] = [
    "assets/dexopt/baseline.prof",
    "BUNDLE-METADATA/com.android.tools.build.profiles/baseline.prof",
    "primary.prof",
    "baseline-prof.txt",
];

pub enum Profile {
    Text(Rules),
    Binary(BinaryProfile),
}

/// The profile in a file, and the dex files that came with it.
pub fn read_profile(mut file: impl Read + Seek) -> Result<(Profile, Vec<Dex>)> {
    if !is_zip(&mut file)? {
        return Ok((parse_profile(&read_all(file)?)?, Vec::new()));
    }
    let mut archive = open_zip(file)?;
    let Some(name) = PROFILE_ENTRIES
        .into_iter()
        .find(|name| archive.index_for_name(name).is_some())
    else {
        bail!(
            "this archive holds no profile; release builds of an APK have it at {}",
            PROFILE_ENTRIES[0]
        );
    };
    let profile = read_all(archive.by_name(name)?).and_then(|bytes| parse_profile(&bytes));
    Ok((profile.context(name)?, dex_entries(&mut archive)?))
}

/// The dex files of a `.dex`, an APK or a bundle.
pub fn read_dex(mut file: impl Read + Seek) -> Result<Vec<Dex>> {
    if !is_zip(&mut file)? {
        let bytes = read_all(file)?;
        ensure!(
            bytes.starts_with(dex::MAGIC),
            "expected a dex file, an APK or a bundle"
        );
        return dex::parse(&bytes);
    }
    let all = dex_entries(&mut open_zip(file)?)?;
    ensure!(!all.is_empty(), "this archive holds no classes.dex");
    Ok(all)
}

fn read_text(input: impl Read) -> Result<String> {
    let mut text = String::new();
    text::decoded(input)
        .read_to_string(&mut text)
        .context("it is not UTF-8 or UTF-16 text")?;
    Ok(text)
}

fn parse_profile(bytes: &[u8]) -> Result<Profile> {
    if bytes.starts_with(binary::MAGIC) {
        return Ok(Profile::Binary(BinaryProfile::parse(bytes)?));
    }
    ensure!(
        !bytes.starts_with(b"prm\0"),
        "a .profm holds only metadata; give the .prof beside it"
    );
    ensure!(
        !bytes.starts_with(dex::MAGIC),
        "this is a dex file, not a profile; it belongs after --dex"
    );
    let text =
        read_text(bytes).context("expected text rules, a .prof, a .dm, an APK or a bundle")?;
    Ok(Profile::Text(Rules::parse(&text)?))
}

fn is_zip(file: &mut (impl Read + Seek)) -> Result<bool> {
    let mut start = Vec::new();
    file.by_ref().take(2).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(start == ZIP_MAGIC)
}

fn open_zip<R: Read + Seek>(file: R) -> Result<ZipArchive<R>> {
    ZipArchive::new(file).context("the archive is damaged or cut short")
}

fn dex_entries(archive: &mut ZipArchive<impl Read + Seek>) -> Result<Vec<Dex>> {
    // A dex file among the assets is not the app's code.
    let is_code = |name: &String| match name.split('/').collect::<Vec<_>>()[..] {
        [file] | [_, "dex", file] => {
            file.starts_with("classes") && file.ends_with(".dex") && !name.starts_with("assets/")
        }
        _ => false,
    };
    let names: Vec<_> = archive
        .file_names()
        .flatten()
        .map(String::from)
        .filter(is_code)
        .collect();
    let mut all = Vec::new();
    for name in names {
        let entry = read_all(archive.by_name(&name)?);
        all.extend(entry.and_then(|bytes| dex::parse(&bytes)).context(name)?);
    }
    Ok(all)
}

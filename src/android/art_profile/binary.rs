//! Binary profiles, which know classes and methods only by their places in a dex file.

use super::bytes::{Bytes, read_all};
use super::rules::{Counts, Flags};
use anyhow::{Context, Result, bail, ensure};
use flate2::read::ZlibDecoder;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

pub const MAGIC: &[u8] = b"pro\0";
/// A dex file's instructions can refer to no more.
const MOST_METHODS: usize = 1 << 16;
/// As many as version 010 can hold.
const MOST_DEX_FILES: usize = 255;
/// In place of an inline cache's size: its types are missing, or too many.
const NO_TYPES: [usize; 2] = [6, 7];

pub struct BinaryProfile {
    pub version: &'static str,
    pub dex_files: Vec<DexProfile>,
    /// Classes that no dex file names, numbered on from each file's own types.
    pub extra_classes: Vec<String>,
}

#[derive(Default)]
pub struct DexProfile {
    pub key: String,
    /// CRC-32 of the whole dex file.
    pub checksum: u32,
    pub classes: BTreeSet<usize>,
    pub methods: BTreeMap<usize, Flags>,
    method_count: usize,
}

impl BinaryProfile {
    pub fn parse(bytes: &[u8]) -> Result<BinaryProfile> {
        let version = bytes.get(4..8).context("the profile is cut short")?;
        let version = String::from_utf8_lossy(&version[..3]);
        let origin = match &*version {
            "010" => {
                return version_010(Bytes(&bytes[8..]))
                    .context("can't read this version 010 profile");
            }
            "015" => {
                return version_015(Bytes(bytes)).context("can't read this version 015 profile");
            }
            "001" => " (Android 7)",
            "005" => " (Android 8.0)",
            "009" => " (Android 8.1)",
            "012" | "016" => " (a boot image profile)",
            _ => "",
        };
        bail!(
            "profile version {version}{origin} is not supported, only 010 (Android 9 to 11, and APKs) and 015 \
             (Android 12 on); use the APK or the text rules that it was made from"
        )
    }
}

impl DexProfile {
    fn new(key: &[u8], checksum: usize, method_count: usize) -> Result<DexProfile> {
        ensure!(
            method_count <= MOST_METHODS,
            "it gives one dex file {method_count} methods, over the most possible"
        );
        let key = String::from_utf8_lossy(key).into_owned();
        Ok(DexProfile {
            key,
            checksum: checksum as u32,
            method_count,
            ..DexProfile::default()
        })
    }

    pub fn counts(&self) -> Counts {
        Counts::of(self.classes.len(), self.methods.values().copied())
    }

    fn read_classes(&mut self, bytes: &mut Bytes, count: usize) -> Result<()> {
        let mut index = 0;
        for _ in 0..count {
            index += bytes.u16()?;
            ensure!(
                index <= u16::MAX.into(),
                "a class lies outside its dex file"
            );
            self.classes.insert(index);
        }
        Ok(())
    }

    /// One bit per method for each of `flags`, with no padding between them.
    fn read_bitmap(&mut self, bytes: &mut Bytes, flags: &[Flags]) -> Result<()> {
        let bits = self.method_count * flags.len();
        let bitmap = bytes.take(bits.div_ceil(8))?;
        for bit in (0..bits).filter(|bit| bitmap[bit / 8] >> (bit % 8) & 1 == 1) {
            self.methods
                .entry(bit % self.method_count)
                .or_default()
                .add(flags[bit / self.method_count]);
        }
        Ok(())
    }

    fn read_hot_methods(
        &mut self,
        mut bytes: Bytes,
        skip_types: fn(&mut Bytes, usize) -> Result<()>,
    ) -> Result<()> {
        let mut index = 0;
        while !bytes.0.is_empty() {
            index += bytes.u16()?;
            ensure!(
                index < self.method_count,
                "a method lies outside its dex file"
            );
            self.methods.entry(index).or_default().add(Flags::HOT);
            for _inline_cache in 0..bytes.u16()? {
                let (_call_site, size) = (bytes.u16()?, bytes.u8()?);
                if !NO_TYPES.contains(&size) {
                    skip_types(&mut bytes, size)?;
                }
            }
        }
        Ok(())
    }
}

fn inflate(packed: &[u8], size: usize) -> Result<Vec<u8>> {
    let bytes = read_all(ZlibDecoder::new(packed).take(size as u64 + 1))
        .context("its compressed data is damaged")?;
    ensure!(
        bytes.len() == size,
        "its compressed data is not of the stated size"
    );
    Ok(bytes)
}

fn version_010(mut file: Bytes) -> Result<BinaryProfile> {
    let (count, size, packed_size) = (file.u8()?, file.u32()?, file.u32()?);
    let body = inflate(file.take(packed_size)?, size)?;
    let mut body = Bytes(&body);
    let mut headers = Vec::new();
    for _ in 0..count {
        let (key_length, classes, hot_size) = (body.u16()?, body.u16()?, body.u32()?);
        let (checksum, method_count) = (body.u32()?, body.u32()?);
        headers.push((
            DexProfile::new(body.take(key_length)?, checksum, method_count)?,
            classes,
            hot_size,
        ));
    }
    let mut dex_files = Vec::new();
    for (mut dex, classes, hot_size) in headers {
        dex.read_hot_methods(Bytes(body.take(hot_size)?), |bytes, groups| {
            (0..groups).try_for_each(|_| {
                let (_dex, types) = (bytes.u8()?, bytes.u8()?);
                bytes.take(2 * types).map(drop)
            })
        })?;
        dex.read_classes(&mut body, classes)?;
        dex.read_bitmap(&mut body, &[Flags::STARTUP, Flags::POST_STARTUP])?;
        dex_files.push(dex);
    }
    ensure!(body.0.is_empty(), "data follows its last dex file");
    Ok(BinaryProfile {
        version: "010",
        dex_files,
        extra_classes: Vec::new(),
    })
}

fn version_015(file: Bytes) -> Result<BinaryProfile> {
    let mut profile = BinaryProfile {
        version: "015",
        dex_files: Vec::new(),
        extra_classes: Vec::new(),
    };
    let mut table = file.at(8)?;
    let mut sections = BTreeMap::new();
    for _ in 0..table.u32()? {
        let (kind, offset, size, inflated_size) =
            (table.u32()?, table.u32()?, table.u32()?, table.u32()?);
        let repeated = sections.insert(kind, (file.at(offset)?.take(size)?, inflated_size));
        ensure!(repeated.is_none(), "section {kind} is there twice");
    }
    ensure!(sections.contains_key(&0), "it has no list of dex files");
    // Later kinds hold nothing that rules can say.
    for (&kind, &(stored, inflated_size)) in sections.range(..=3) {
        let section = if inflated_size == 0 {
            stored.to_vec()
        } else {
            inflate(stored, inflated_size)?
        };
        profile.read_section(kind, Bytes(&section))?;
    }
    Ok(profile)
}

impl BinaryProfile {
    fn read_section(&mut self, kind: usize, mut bytes: Bytes) -> Result<()> {
        fn string<'a>(bytes: &mut Bytes<'a>) -> Result<&'a [u8]> {
            bytes.u16().and_then(|length| bytes.take(length))
        }
        if kind == 0 {
            let count = bytes.u16()?;
            ensure!(
                count <= MOST_DEX_FILES,
                "it lists {count} dex files, over the limit of {MOST_DEX_FILES}"
            );
            for _ in 0..count {
                let (checksum, _types, method_count) = (bytes.u32()?, bytes.u32()?, bytes.u32()?);
                self.dex_files.push(DexProfile::new(
                    string(&mut bytes)?,
                    checksum,
                    method_count,
                )?);
            }
        } else if kind == 1 {
            for _ in 0..bytes.u16()? {
                self.extra_classes
                    .push(simd_cesu8::mutf8::decode_lossy(string(&mut bytes)?).into_owned());
            }
        }
        while kind >= 2 && !bytes.0.is_empty() {
            let dex = self
                .dex_files
                .get_mut(bytes.u16()?)
                .context("it refers to a dex file that it doesn't list")?;
            if kind == 2 {
                let count = bytes.u16()?;
                dex.read_classes(&mut bytes, count)?;
                continue;
            }
            let length = bytes.u32()?;
            let mut methods = Bytes(bytes.take(length)?);
            let used = methods.u16()?;
            // Bitmaps of flags that rules have no letter for follow those of the two that they do.
            let mut flags = vec![Flags::default(); (used & !1).count_ones() as usize];
            let known = [(2, Flags::STARTUP), (4, Flags::POST_STARTUP)]
                .into_iter()
                .filter(|(bit, _)| used & bit != 0);
            flags
                .iter_mut()
                .zip(known)
                .for_each(|(slot, (_, flag))| *slot = flag);
            dex.read_bitmap(&mut methods, &flags)?;
            dex.read_hot_methods(methods, |bytes, types| bytes.take(2 * types).map(drop))?;
            dex.methods.retain(|_, flags| *flags != Flags::default());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn damaged_sections_are_errors_or_stay_inside_their_dex(kind in 1..4usize, body in prop::collection::vec(0..9u8, 0..40)) {
            let dex_files = vec![DexProfile::new(b"classes.dex", 1, 12).unwrap()];
            let mut profile = BinaryProfile { version: "015", dex_files, extra_classes: Vec::new() };
            let record = [&[0, 0, body.len() as u8, 0, 0, 0][..], &body].concat();
            if profile.read_section(kind, Bytes(&record)).is_ok() {
                prop_assert!(profile.dex_files[0].methods.keys().all(|index| *index < 12));
            }
        }
    }
}

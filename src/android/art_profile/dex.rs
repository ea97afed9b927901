//! The names in a dex file.

use super::bytes::Bytes;
use anyhow::{Context, Result, ensure};
use std::borrow::Cow;

pub const MAGIC: &[u8] = b"dex\n";
/// From this version one file can hold several, with offsets that count from its start.
const CONTAINER_VERSION: &[u8] = b"041";
/// Real names take about the size of their file; shared strings could make them far larger.
const MOST_NAME_BYTES_PER_BYTE: usize = 64;

pub struct Dex {
    /// What a profile knows the file by, if it was made for an archive.
    pub checksum: u32,
    /// What it knows a bare dex file by.
    pub header_checksum: u32,
    pub types: Vec<String>,
    pub methods: Vec<String>,
    /// Places in `types` and `methods`. The rest are only referred to.
    pub defined_classes: Vec<usize>,
    pub defined_methods: Vec<usize>,
    /// Of the R8 mapping that was written with this file.
    pub mapping_id: Option<String>,
}

pub fn parse(bytes: &[u8]) -> Result<Vec<Dex>> {
    let checksum = crc32fast::hash(bytes);
    let mut names = Names {
        file: Bytes(bytes),
        room: bytes.len() * MOST_NAME_BYTES_PER_BYTE,
    };
    let (mut all, mut start) = (Vec::new(), 0);
    loop {
        let header = Bytes(bytes).at(start)?.take(0x70)?;
        ensure!(header.starts_with(MAGIC), "it is not a dex file");
        let size = Bytes(&header[0x20..]).u32()?;
        ensure!(
            (header.len()..=bytes.len() - start).contains(&size),
            "it is cut short: its header says {size} bytes"
        );
        all.push(names.read(header, checksum.wrapping_add(all.len() as u32))?);
        start += size;
        if &header[4..7] < CONTAINER_VERSION || start == bytes.len() {
            return Ok(all);
        }
    }
}

struct Names<'a> {
    file: Bytes<'a>,
    room: usize,
}

fn item<T>(items: &[T], index: usize) -> Result<&T> {
    items
        .get(index)
        .context("it is damaged: an index lies outside its table")
}

impl<'a> Names<'a> {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.room = self
            .room
            .checked_sub(bytes + 1)
            .context("it is damaged: its names are far larger than itself")?;
        Ok(())
    }

    fn joined(&mut self, parts: &[&str]) -> Result<String> {
        self.spend(parts.iter().map(|part| part.len()).sum())?;
        Ok(parts.concat())
    }

    fn string(&mut self, offset: usize) -> Result<Cow<'a, str>> {
        let mut bytes = self.file.at(offset)?;
        bytes.uleb128()?;
        let length = memchr::memchr(0, bytes.0).context("it is cut short inside a string")?;
        self.spend(length)?;
        Ok(simd_cesu8::mutf8::decode_lossy(&bytes.0[..length]))
    }

    fn read(&mut self, header: &[u8], checksum: u32) -> Result<Dex> {
        let file = self.file;
        let table = |place: usize, width: usize| -> Result<_> {
            let mut entry = Bytes(&header[place..]);
            let (count, offset) = (entry.u32()?, entry.u32()?);
            Ok(file
                .at(offset)?
                .take(count.saturating_mul(width))?
                .chunks(width)
                .map(Bytes))
        };
        let strings: Vec<_> = table(0x38, 4)?
            .map(|mut id| self.string(id.u32()?))
            .collect::<Result<_>>()?;
        let types = table(0x40, 4)?.map(|mut id| self.joined(&[item(&strings, id.u32()?)?]));
        let types: Vec<_> = types.collect::<Result<_>>()?;

        let mut signatures = Vec::new();
        for mut proto in table(0x48, 12)? {
            let (_shorty, result, list) = (proto.u32()?, proto.u32()?, proto.u32()?);
            let mut parts = vec!["("];
            if list != 0 {
                let mut list = file.at(list)?;
                for _ in 0..list.u32()? {
                    parts.push(item(&types, list.u16()?)?);
                }
            }
            parts.extend([")", item(&types, result)?]);
            self.spend(parts.len())?;
            signatures.push(self.joined(&parts)?);
        }
        let methods = table(0x58, 8)?.map(|mut id| {
            let (class, signature) = (item(&types, id.u16()?)?, item(&signatures, id.u16()?)?);
            self.joined(&[class, "->", item(&strings, id.u32()?)?, signature])
        });
        let methods: Vec<_> = methods.collect::<Result<_>>()?;

        let (mut defined_classes, mut defined_methods) = (Vec::new(), Vec::new());
        for class in table(0x60, 32)? {
            let (index, members) = (class.at(0)?.u32()?, class.at(24)?.u32()?);
            item(&types, index)?;
            defined_classes.push(index);
            if members != 0 {
                defined_methods.extend(self.methods_of_class(file.at(members)?)?);
            }
        }
        defined_methods
            .iter()
            .try_for_each(|index| item(&methods, *index).map(drop))?;
        let mapping_id = strings
            .iter()
            .filter(|string| string.starts_with("~~R8{"))
            .find_map(|marker| {
                Some(
                    marker
                        .split_once("\"pg-map-id\":\"")?
                        .1
                        .split('"')
                        .next()?
                        .to_owned(),
                )
            });
        Ok(Dex {
            checksum,
            header_checksum: Bytes(&header[8..]).u32()? as u32,
            types,
            methods,
            defined_classes,
            defined_methods,
            mapping_id,
        })
    }

    fn methods_of_class(&mut self, mut data: Bytes) -> Result<Vec<usize>> {
        let fields = data.uleb128()? + data.uleb128()?;
        let lists = [data.uleb128()?, data.uleb128()?];
        self.spend(fields + 8 * (lists[0] + lists[1]))?;
        for _index_and_access in 0..2 * fields {
            data.uleb128()?;
        }
        let mut methods = Vec::new();
        for count in lists {
            let mut index = 0;
            for _ in 0..count {
                index += data.uleb128()?;
                let (_access, _code) = (data.uleb128()?, data.uleb128()?);
                methods.push(index);
            }
        }
        Ok(methods)
    }
}

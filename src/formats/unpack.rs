//! Opens a file and takes off its gzip, zip or lz4 wrapping, whatever it is named.

use anyhow::{Result, bail};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

/// The entry that marks an archive of `gprof share`.
pub(super) const SHARED_INDEX: &str = "gprof-share.json";

/// The most that a compressed file may unpack to. Plain files have no limit.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const TOO_LARGE: &str = "it unpacks to more than 4 GiB; unpack it yourself to read it all";

const GZIP: &[u8] = b"\x1f\x8b";
const LZ4: &[u8] = b"\x04\x22\x4d\x18";
const ZIP: &[u8] = b"PK\x03\x04";

pub type Input<'a> = &'a mut (dyn Read + Send);

pub fn name(path: &Path) -> String {
    match path == Path::new("-") {
        true => "standard input".into(),
        false => path.display().to_string(),
    }
}

pub fn open<T>(path: &Path, read: impl FnOnce(Input) -> Result<T>) -> Result<T> {
    match path == Path::new("-") {
        true => stream(io::stdin(), read),
        false => stream(File::open(path)?, read),
    }
}

pub fn stream<T>(input: impl Read + Send, read: impl FnOnce(Input) -> Result<T>) -> Result<T> {
    let (start, mut input) = peek(input)?;
    if start.starts_with(GZIP) {
        read(&mut limited(flate2::read::MultiGzDecoder::new(input)))
    } else if start.starts_with(LZ4) {
        read(&mut limited(Lz4Frames::new(input)))
    } else if start.starts_with(ZIP) {
        // A zip file's index is at its end, and the input may be a pipe.
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut limited(input), &mut copy)?;
        unzip(copy, read)
    } else {
        read(&mut input)
    }
}

/// The first four bytes, and the whole input still to read.
pub fn peek<R: Read>(mut input: R) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(input)))
}

/// Whether the input was cut short, in which case the bytes read so far are still valid.
pub fn is_damage(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::UnexpectedEof
}

fn unzip<T>(file: impl Read + Seek + Send, read: impl FnOnce(Input) -> Result<T>) -> Result<T> {
    let mut archive = zip::ZipArchive::new(file)?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        // macOS adds a shadow of each file that it zips.
        if entry.is_file() && !name.starts_with("__MACOSX/") {
            files.push((index, name, entry.size()));
        }
    }
    if files.len() > 1 && files.iter().any(|file| file.1.ends_with(".jfr")) {
        files.retain(|file| file.1.ends_with(".jfr"));
    }
    match files[..] {
        [(_, _, size)] if size > MAX_UNPACKED_BYTES => bail!(TOO_LARGE),
        [(index, ..)] => read(&mut limited(archive.by_index(index)?)),
        _ if files.iter().any(|file| file.1 == SHARED_INDEX) => bail!(
            "it is a shared archive: open it with `gprof report` or `gprof diff`, or unpack it for its .collapsed files"
        ),
        _ => bail!(
            "the zip archive holds {} files; unpack it and name the profile to read",
            files.len()
        ),
    }
}

/// Reads on where the decoder would stop, at the end of each frame of joined files.
struct Lz4Frames<R: Read> {
    /// The decoder takes a cut between blocks for the end, so a spare byte shows if it read past it.
    decoder: lz4_flex::frame::FrameDecoder<io::Chain<BufReader<R>, &'static [u8]>>,
    ended: bool,
}

impl<R: Read> Lz4Frames<R> {
    fn new(input: R) -> Self {
        Self {
            decoder: lz4_flex::frame::FrameDecoder::new(BufReader::new(input).chain(&[0][..])),
            ended: false,
        }
    }
}

impl<R: Read> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.ended && !buffer.is_empty() {
            let count = self.decoder.read(buffer);
            let (input, spare) = self.decoder.get_mut().get_mut();
            match count {
                _ if spare.is_empty() => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(0) => self.ended = io::BufRead::fill_buf(input)?.is_empty(),
                _ => return count,
            }
        }
        Ok(0)
    }
}

struct Limited<R>(io::Take<R>);

fn limited<R: Read>(input: R) -> Limited<R> {
    Limited(input.take(MAX_UNPACKED_BYTES + 1))
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.limit() {
            0 => Err(io::Error::other(TOO_LARGE)),
            _ => self.0.read(buffer),
        }
    }
}

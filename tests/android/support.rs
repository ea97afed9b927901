use assert_cmd::Command;
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// A folder to run gprof in, which is also its home.
pub struct Scratch(TempDir);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Scratch {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gprof"));
        command
            .args(line.split(' '))
            .current_dir(self.path())
            .env_clear()
            .env("HOME", self.path());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --format json")).json()
    }

    /// Runs another program here, which must succeed, and gives its output.
    pub fn tool(&self, program: impl AsRef<Path>, line: &str) -> String {
        let program = program.as_ref();
        let output = std::process::Command::new(program)
            .args(line.split(' '))
            .current_dir(self.path())
            .output();
        let output = output.unwrap_or_else(|error| {
            panic!(
                "{}: {error}; run scripts/install-test-tools",
                program.display()
            )
        });
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Copies public samples here, by their file names; false where there are none.
    pub fn samples(&self, names: &[&str]) -> bool {
        let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared/samples");
        if !folder.is_dir() {
            eprintln!("skipped: no public samples in {}", folder.display());
            return false;
        }
        for name in names {
            self.write(
                name.rsplit('/').next().unwrap(),
                std::fs::read(folder.join(name)).unwrap(),
            );
        }
        true
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON: {}", self.err))
    }

    #[track_caller]
    pub fn says(&self, code: i32, words: &str) {
        let all = format!("{}{}", self.out, self.err);
        assert!(
            self.code == code && all.contains(words),
            "exit {}, and no `{words}` in:\n{all}",
            self.code
        );
    }
}

/// Runs `line` with `bytes` on standard input.
pub fn piped(line: &str, bytes: impl AsRef<[u8]>) -> Ran {
    Ran::of(Scratch::new().command(line).write_stdin(bytes.as_ref()))
}

/// The same text as adb, Windows and PowerShell save it.
pub fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.replace('\n', "\r\r\n").into(),
        text.replace('\n', "\r").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
    ]
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

/// Seeded damage: each copy is cut short or has a byte changed.
pub fn damaged(bytes: &[u8], copies: usize) -> impl Iterator<Item = Vec<u8>> {
    (1..=copies).map(|seed| {
        let (mut copy, place) = (bytes.to_vec(), seed * 2_654_435_761 % bytes.len());
        match seed % 3 {
            0 => copy.truncate(place),
            _ => copy[place] ^= (seed * 37) as u8 | 1,
        }
        copy
    })
}

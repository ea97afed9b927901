//! The user's key to shared archives: the secret that aliases are made with, and what each means.

use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

const SECRET: &str = "secret\t";
const LARGEST_FILE: u64 = 256 << 20;

/// Lines of an alias, a tab and its name, after one with the secret. It only ever grows.
pub struct ShareKey {
    pub secret: String,
    text: String,
    /// Locked, so that two shares agree on the secret.
    file: File,
}

impl ShareKey {
    /// Makes a new key, which only the user can read, where there is none.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            let mut options = crate::platform::files::private_file();
            let mut file = options.read(true).append(true).create(true).open(path)?;
            file.lock()?;
            let mut text = String::new();
            (&file).take(LARGEST_FILE).read_to_string(&mut text)?;
            if text.trim().is_empty() {
                let mut secret = [0; 32];
                getrandom::fill(&mut secret).map_err(anyhow::Error::msg)?;
                text = format!("{SECRET}{}\n", hex::encode(secret));
                file.write_all(text.as_bytes())?;
            }
            let secret = text
                .trim_start_matches('\u{feff}')
                .trim_start()
                .lines()
                .next()
                .and_then(|line| line.strip_prefix(SECRET));
            let secret = (secret.map(str::trim).filter(|secret| secret.len() >= 32))
                .context("it is no key of gprof's; name a new file with --key")?;
            anyhow::Ok(Self {
                secret: secret.to_owned(),
                text,
                file,
            })
        };
        open().with_context(|| format!("can't use the key {}", path.display()))
    }

    pub fn add(mut self, aliases: &BTreeSet<(String, String)>) -> Result<()> {
        let known: BTreeSet<_> = self.text.lines().collect();
        let line = |(alias, name): &(String, String)| {
            format!("{alias}\t{}", name.replace(char::is_control, " "))
        };
        let mut added = String::from(if self.text.ends_with('\n') { "" } else { "\n" });
        for line in aliases
            .iter()
            .map(line)
            .filter(|line| !known.contains(line.as_str()))
        {
            added += &(line + "\n");
        }
        self.file
            .write_all(added.as_bytes())
            .context("can't add to the key")
    }
}

//! One source of settings: a `gprof.toml` or the `GPROF_<KEY>` variables.

use super::{BackendChoice, SanitizeRules};
use anyhow::{Context, Result, anyhow, bail};
use bytesize::ByteSize;
use clap::ValueEnum;
use serde::{Deserialize, Deserializer, de};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fs};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    #[serde(alias = "asyncProfilerLocation")]
    pub async_profiler_location: Option<PathBuf>,
    #[serde(alias = "asyncProfilerParameters")]
    pub async_profiler_parameters: Option<Words>,
    #[serde(alias = "profilerOutputLocation")]
    pub profiler_output_location: Option<PathBuf>,
    pub jattach_location: Option<PathBuf>,
    #[serde(deserialize_with = "backend")]
    pub backend: Option<BackendChoice>,
    pub keep: Option<usize>,
    pub keep_size: Option<ByteSize>,
    pub timeline: Option<bool>,
    pub fingerprints: Option<bool>,
    pub forks: Option<bool>,
    pub ide: Vec<super::ide::IdeRule>,
    pub sanitize: SanitizeRules,
    pub budget: Option<super::budget::Budgets>,
    pub push: Option<toml::Value>,
}

impl Layer {
    /// A file that does not exist sets nothing.
    pub fn from_file(path: &Path) -> Result<Self> {
        let unreadable = || format!("can't read {}", path.display());
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Ok(file) if !file.is_file() || file.len() > MAX_FILE_BYTES => {
                bail!("{} is not a text file of at most 1 MiB", path.display())
            }
            other => other.with_context(unreadable)?,
        };
        let mut text = String::new();
        fs::File::open(path)
            .and_then(|file| encoding_rs_io::DecodeReaderBytes::new(file).read_to_string(&mut text))
            .with_context(unreadable)?;
        let layer = Self::parse(&text).map_err(|error| anyhow!("{}:{error}", path.display()))?;
        Ok(layer.anchored(path.parent().unwrap_or(path)))
    }

    pub fn from_environment(project_root: &Path) -> Result<Self> {
        let backend = |text: &str| {
            BackendChoice::from_str(text, true).or(Err("use auto, async-profiler or jfr"))
        };
        let switch = |text: &str| text.to_lowercase().parse().or(Err("use true or false"));
        let layer = Self {
            async_profiler_location: variable("ASYNC_PROFILER_LOCATION", str::parse)?,
            async_profiler_parameters: variable("ASYNC_PROFILER_PARAMETERS", str::parse)?,
            profiler_output_location: variable("PROFILER_OUTPUT_LOCATION", str::parse)?,
            jattach_location: variable("JATTACH_LOCATION", str::parse)?,
            backend: variable("BACKEND", backend)?,
            keep: variable("KEEP", |text| text.parse().or(Err("use a whole number")))?,
            keep_size: variable("KEEP_SIZE", |text| {
                text.parse().or(Err("use a size, as 1GB"))
            })?,
            timeline: variable("TIMELINE", switch)?,
            fingerprints: variable("FINGERPRINTS", switch)?,
            forks: variable("FORKS", switch)?,
            ..Self::default()
        };
        Ok(layer.anchored(project_root))
    }

    /// Errors are one line, `LINE: cause`, because a build prints them.
    fn parse(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error: toml::de::Error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(offset).filter(|&b| b == b'\n').count() + 1;
            let cause = error.message().replace('\n', "; ");
            format!("{line}: {}", with_suggestion(&cause).unwrap_or(cause))
        })
    }

    /// Expands `~`, and takes the tools' paths from `base`. The output folder stays relative: it
    /// lies in each project, whichever file names it.
    fn anchored(mut self, base: &Path) -> Self {
        let expand = |path: PathBuf| match (path.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path,
        };
        for tool in [
            &mut self.async_profiler_location,
            &mut self.jattach_location,
        ] {
            *tool = tool.take().map(|path| base.join(expand(path)));
        }
        self.profiler_output_location = self.profiler_output_location.map(expand);
        self
    }
}

fn backend<'de, D: Deserializer<'de>>(from: D) -> Result<Option<BackendChoice>, D::Error> {
    super::any_case(from).map(Some)
}

fn variable<T, E: std::fmt::Display>(
    key: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>> {
    let name = format!("GPROF_{key}");
    let Some(value) = env::var_os(&name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let text = value
        .to_str()
        .with_context(|| format!("{name} is not UTF-8"))?;
    let parsed = parse(text.trim()).map_err(|error| anyhow!("{name} is not valid: {error}"))?;
    Ok(Some(parsed))
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into the nearest of them.
fn with_suggestion(message: &str) -> Option<String> {
    let mut names = message
        .strip_prefix("unknown field ")?
        .split('`')
        .skip(1)
        .step_by(2);
    let unknown = names.next()?;
    let nearest = names
        .filter(|name| !name.contains(char::is_uppercase))
        .min_by_key(|name| strsim::damerau_levenshtein(&unknown.to_lowercase(), name))?;
    Some(format!(
        "unknown key `{unknown}`; did you mean `{nearest}`?"
    ))
}

/// Command-line words, written as a list or as one string that a shell would split.
#[derive(Clone, Debug)]
pub struct Words(pub Vec<String>);

impl FromStr for Words {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        shlex::split(text).map(Self).ok_or("a quote is not closed")
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "expected a list of strings, as [\"-e\", \"alloc\"]"
        )]
        enum Spelling {
            List(Vec<String>),
            Line(String),
        }
        match Spelling::deserialize(deserializer)? {
            Spelling::List(words) => Ok(Self(words)),
            Spelling::Line(line) => line.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_key_names_its_line_and_the_nearest_one() {
        let error = Layer::parse("keep = 1\r\n\r\nkeepsize = '1GB'\r\n").unwrap_err();
        assert_eq!(
            error,
            "3: unknown key `keepsize`; did you mean `keep_size`?"
        );
    }

    #[test]
    fn the_predecessors_spellings_are_accepted() {
        let text = "asyncProfilerLocation = 'a'\nasyncProfilerParameters = '-e alloc'\n\
                    profilerOutputLocation = 'b'";
        let layer = Layer::parse(text).unwrap();
        assert_eq!(layer.async_profiler_location, Some("a".into()));
        assert_eq!(layer.async_profiler_parameters.unwrap().0, ["-e", "alloc"]);
        assert_eq!(layer.profiler_output_location, Some("b".into()));
    }

    #[test]
    fn named_values_may_have_any_letter_case() {
        let text =
            "backend = 'JFR'\n[[ide]]\nmethods = [{ class = 'A', method = 'b', marks = 'Start' }]";
        let layer = Layer::parse(text).unwrap();
        assert_eq!(layer.backend, Some(BackendChoice::Jfr));
        assert_eq!(
            layer.ide[0].methods[0].marks,
            crate::config::ide::Marks::Start
        );
        let error = Layer::parse("\nbackend = 'perf'").unwrap_err();
        assert!(
            error.starts_with("2: ") && error.contains("`jfr`"),
            "{error}"
        );
    }

    #[test]
    fn a_byte_order_mark_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("gprof.toml");
        let text = "\u{feff}keep_size = \"2 MB\"\r\njattach_location = \"bin/jattach\"\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            fs::write(&file, bytes).unwrap();
            let layer = Layer::from_file(&file).unwrap();
            assert_eq!(layer.keep_size, Some(ByteSize(2_000_000)));
            assert_eq!(
                layer.jattach_location,
                Some(folder.path().join("bin/jattach"))
            );
        }
    }
}

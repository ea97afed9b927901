//! Flags, environment and `gprof.toml` to one checked value.

pub mod address;
pub mod budget;
pub mod ide;
mod layer;
pub mod project;
pub mod push;

use anyhow::Result;
use layer::Layer;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use std::env;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "gprof.toml";
pub const DEFAULT_OUTPUT: &str = ".profiles";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum BackendChoice {
    /// async-profiler where it can be had, else Flight Recorder
    #[default]
    Auto,
    AsyncProfiler,
    /// The JDK's Flight Recorder
    Jfr,
}

/// Patterns of frames, for rules of cleaning ahead of the built-in ones.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SanitizeRules {
    pub keep: Vec<String>,
    pub drop: Vec<String>,
    pub dynamic: Vec<String>,
}

/// Every path in here is absolute.
#[derive(Clone, Debug)]
pub struct Config {
    pub project_root: PathBuf,
    pub async_profiler_location: Option<PathBuf>,
    pub async_profiler_parameters: Vec<String>,
    pub profiler_output_location: PathBuf,
    pub jattach_location: Option<PathBuf>,
    pub backend: BackendChoice,
    /// How many unlabelled builds stay; 0 keeps all.
    pub keep: usize,
    /// How many bytes of unlabelled builds stay; 0 sets no limit.
    pub keep_size: u64,
    /// Whether Gradle's operations and waits are recorded, through its internal API.
    pub timeline: bool,
    pub fingerprints: bool,
    /// Whether the JVMs that a build forks are recorded too.
    pub forks: bool,
    pub ides: Vec<ide::IdeRule>,
    pub sanitize: SanitizeRules,
    pub budget: budget::Budgets,
    /// The project's file has a `[push]`. It counts for nothing: a clone must not send anything.
    pub project_has_push: bool,
}

impl Config {
    /// The configuration of the project that the working directory lies in.
    pub fn here() -> Result<Self> {
        Self::load(&project::root_or_folder(&env::current_dir()?))
    }

    pub fn load(project_root: &Path) -> Result<Self> {
        let mut layers = vec![
            Layer::from_environment(project_root)?,
            Layer::from_file(&project_root.join(FILE_NAME))?,
        ];
        let project_has_push = layers[1].push.is_some();
        if let Some(file) = user_file() {
            layers.push(Layer::from_file(&file)?);
        }
        Ok(Self {
            project_has_push,
            ..Self::merge(project_root, layers)
        })
    }

    /// What applies where nothing is configured, or the configuration can't be read.
    pub fn defaults(project_root: &Path) -> Self {
        Self::merge(project_root, Vec::new())
    }

    /// The first layer that has a key wins; lists of rules add up.
    fn merge(project_root: &Path, layers: Vec<Layer>) -> Self {
        fn first<T>(layers: &[Layer], key: impl Fn(&Layer) -> Option<T>) -> Option<T> {
            layers.iter().find_map(key)
        }
        fn all(layers: &[Layer], key: impl Fn(&Layer) -> &Vec<String>) -> Vec<String> {
            layers.iter().flat_map(key).cloned().collect()
        }
        let output = first(&layers, |l| l.profiler_output_location.clone());
        Self {
            project_root: project_root.to_owned(),
            async_profiler_location: first(&layers, |l| l.async_profiler_location.clone()),
            async_profiler_parameters: first(&layers, |l| l.async_profiler_parameters.clone())
                .map_or_else(Vec::new, |words| words.0),
            profiler_output_location: project_root.join(output.unwrap_or(DEFAULT_OUTPUT.into())),
            jattach_location: first(&layers, |l| l.jattach_location.clone()),
            backend: first(&layers, |l| l.backend).unwrap_or_default(),
            keep: first(&layers, |l| l.keep).unwrap_or(100),
            keep_size: first(&layers, |l| l.keep_size).map_or(1_000_000_000, |size| size.0),
            timeline: first(&layers, |l| l.timeline).unwrap_or(true),
            fingerprints: first(&layers, |l| l.fingerprints).unwrap_or(true),
            forks: first(&layers, |l| l.forks).unwrap_or(true),
            ides: layers
                .iter()
                .flat_map(|l| l.ide.clone())
                .chain(ide::built_in())
                .collect(),
            budget: first(&layers, |l| l.budget.clone()).unwrap_or_default(),
            project_has_push: false,
            sanitize: SanitizeRules {
                keep: all(&layers, |l| &l.sanitize.keep),
                drop: all(&layers, |l| &l.sanitize.drop),
                dynamic: all(&layers, |l| &l.sanitize.dynamic),
            },
        }
    }
}

/// Reads the name of one of an enum's values, in any letter case.
fn any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    T::deserialize(
        String::deserialize(from)?
            .to_lowercase()
            .into_deserializer(),
    )
}

/// The user's own `gprof.toml`.
pub fn user_file() -> Option<PathBuf> {
    Some(user_folder("XDG_CONFIG_HOME", ".config")?.join(FILE_NAME))
}

/// Where downloads are kept.
pub fn cache_folder() -> Option<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

/// Where files that must never vanish are kept.
pub fn data_folder() -> Option<PathBuf> {
    user_folder("XDG_DATA_HOME", ".local/share")
}

/// The key of shared archives, unless the user names another.
pub fn share_key_file() -> Option<PathBuf> {
    Some(data_folder()?.join("share-key.tsv"))
}

fn user_folder(variable: &str, below_home: &str) -> Option<PathBuf> {
    let configured = env::var_os(variable).map(PathBuf::from);
    let base = configured.filter(|path| path.is_absolute());
    Some(
        base.or_else(|| crate::platform::folders::user_folder(below_home))?
            .join("gprof"),
    )
}

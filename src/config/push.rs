//! Where builds are pushed: flags, variables and the user's own `[push]`, never a project's.
//!
//! No error here quotes a value, because any of them may hold a credential.

use super::address::{Address, decoded};
use super::layer::Layer;
use anyhow::{Context, Result, anyhow, bail};
use std::env;
use std::path::PathBuf;
use std::time::Duration;

const KEYS: [&str; 4] = ["after_build", "otlp", "otlp_headers", "clickhouse"];
/// OTLP's own default.
const OTLP_TIMEOUT: Duration = Duration::from_secs(10);

/// The user's `[push]`, unchecked until it is used: a mistake there must not stop recording.
pub struct Settings(Option<toml::Value>);

/// A flag that is absent, given alone, or given with a URL.
pub type Flag = Option<Option<String>>;

pub enum Target {
    Otlp(Otlp),
    ClickHouse(ClickHouse),
}

pub struct Connection {
    pub address: Address,
    pub headers: Vec<(String, String)>,
    pub gzip: bool,
    /// PEM files: the authorities to trust in place of the system's, and a client's chain and key.
    pub authorities: Option<PathBuf>,
    pub identity: Option<(PathBuf, PathBuf)>,
}

pub struct Otlp {
    pub connection: Connection,
    /// For one request with its retries.
    pub timeout: Duration,
    pub json: bool,
    /// The user's attributes for the resource.
    pub resource: Vec<(String, String)>,
}

pub struct ClickHouse {
    pub connection: Connection,
    pub database: String,
}

impl Target {
    /// Tells it from any other, without credentials.
    pub fn url(&self) -> String {
        match self {
            Self::Otlp(otlp) => otlp.connection.address.to_string(),
            Self::ClickHouse(clickhouse) => clickhouse.url(),
        }
    }
}

impl ClickHouse {
    const DATABASE: &str = "gprof";

    pub fn url(&self) -> String {
        match &*self.database {
            Self::DATABASE => self.connection.address.to_string(),
            other => format!("{}/?database={other}", self.connection.address),
        }
    }
}

impl Settings {
    pub fn load() -> Result<Self> {
        let own = super::user_file().map(|file| Layer::from_file(&file));
        Ok(Self(own.transpose()?.and_then(|own| own.push)))
    }

    /// Whether each build is pushed in the background.
    pub fn after_build(&self) -> Result<bool> {
        match variable("GPROF_PUSH_AFTER_BUILD") {
            Some(text) => (text.to_lowercase().parse())
                .map_err(|_| anyhow!("GPROF_PUSH_AFTER_BUILD is not valid: use true or false")),
            None => self.value("after_build")?.map_or(Ok(false), |value| {
                (value.as_bool()).with_context(|| bad("after_build", "use true or false"))
            }),
        }
    }

    /// The flags' targets or, without a flag, all that are set. OpenTelemetry's variables may be
    /// meant for another program, so they add no target to one that gprof's settings name.
    pub fn targets(&self, otlp: Flag, clickhouse: Flag) -> Result<Vec<Target>> {
        let (otlp, clickhouse) = match (otlp, clickhouse) {
            (None, None) => {
                let clickhouse = self.url("clickhouse")?.is_some();
                let otlp = self.url("otlp")?.is_some() || !clickhouse && otel("ENDPOINT").is_some();
                (otlp.then_some(None), clickhouse.then_some(None))
            }
            flags => flags,
        };
        let otlp = otlp.map(|url| self.otlp(url).map(Target::Otlp));
        let clickhouse =
            clickhouse.map(|url| self.clickhouse("--clickhouse", url).map(Target::ClickHouse));
        otlp.into_iter().chain(clickhouse).collect()
    }

    fn otlp(&self, flag: Option<String>) -> Result<Otlp> {
        let in_file = self.text("otlp")?.map(|url| (place("otlp"), url));
        let standard = otel("ENDPOINT");
        let (source, url) = (flag.map(|url| ("--otlp".into(), url)))
            .or(named("GPROF_PUSH_OTLP"))
            .or(standard)
            .or(in_file.clone())
            .context("--otlp has no URL, and none is set; give one, as http://HOST:4318")?;
        let mut address = address(&source, &url)?;
        let base = address.path.trim_end_matches('/');
        address.path = match &*source {
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" => address.path.clone(),
            own if !own.starts_with("OTEL_") && base.ends_with("/v1/traces") => base.into(),
            _ => format!("{base}/v1/traces"),
        };
        let protocols = ["http/protobuf", "http/json", "grpc"];
        let protocol = otel_choice("PROTOCOL", &protocols)?;
        if protocol == "grpc" && source.starts_with("OTEL_") {
            bail!(
                "{source} is for gRPC, and gprof sends OTLP over HTTP; give --otlp the server's \
                 HTTP address, usually on port 4318"
            );
        }
        // The file's credentials are for the file's server alone.
        let is_the_files = in_file
            .and_then(|(_, url)| url.parse::<Address>().ok())
            .is_some_and(|own| own.origin == address.origin);
        let headers = match otel("HEADERS") {
            Some((name, text)) => pairs(&name, &text)?,
            None if is_the_files => self.headers()?,
            None => Vec::new(),
        };
        let timeout = otel("TIMEOUT").map(|(name, text)| match text.parse::<u32>() {
            // Zero lifts the limit.
            Ok(0) => Ok(Duration::from_millis(u32::MAX.into())),
            Ok(ms) => Ok(Duration::from_millis(ms.into())),
            Err(_) => bail!("{name} is not valid: use a whole number of milliseconds"),
        });
        let file = |option| otel(option).map(|(_, path)| PathBuf::from(path));
        let identity = match (file("CLIENT_CERTIFICATE"), file("CLIENT_KEY")) {
            (None, None) => None,
            (chain, key) => Some(chain.zip(key).context(
                "set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY",
            )?),
        };
        let attributes = named("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
        let mut resource = pairs(&attributes.0, &attributes.1)?;
        resource.extend(variable("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name)));
        Ok(Otlp {
            connection: Connection {
                address,
                headers,
                gzip: otel_choice("COMPRESSION", &["none", "gzip"])? == "gzip",
                authorities: file("CERTIFICATE"),
                identity,
            },
            timeout: timeout.transpose()?.unwrap_or(OTLP_TIMEOUT),
            json: protocol == "http/json",
            resource,
        })
    }

    /// The server that `flag` names with `url`, or else the one that is set.
    pub fn clickhouse(&self, flag: &str, url: Option<String>) -> Result<ClickHouse> {
        let (source, url) = (url.map(|url| (flag.into(), url)))
            .or(self.url("clickhouse")?)
            .with_context(|| {
                format!("{flag} has no URL, and none is set; give one, as http://HOST:8123")
            })?;
        let mut address = address(&source, &url)?;
        // In a query they would reach the logs of every proxy on the way.
        let in_query = (address.take("user"), address.take("password"));
        let (user, password) = address.credentials.take().unzip();
        let user = user.or(in_query.0).or(variable("CLICKHOUSE_USER"));
        let password = (password.filter(|password| !password.is_empty()))
            .or(in_query.1)
            .or(variable("CLICKHOUSE_PASSWORD"));
        address.credentials = (user.is_some() || password.is_some()).then(|| {
            (
                user.unwrap_or("default".into()),
                password.unwrap_or_default(),
            )
        });
        let database = address.take("database").filter(|name| !name.is_empty());
        Ok(ClickHouse {
            database: database.unwrap_or(ClickHouse::DATABASE.into()),
            connection: Connection {
                address,
                headers: Vec::new(),
                gzip: true,
                authorities: None,
                identity: None,
            },
        })
    }

    /// Where a key's URL is set, and the URL.
    fn url(&self, key: &str) -> Result<Option<(String, String)>> {
        let in_file = self.text(key)?.map(|url| (place(key), url));
        Ok(named(&format!("GPROF_PUSH_{}", key.to_uppercase())).or(in_file))
    }

    fn headers(&self) -> Result<Vec<(String, String)>> {
        let table = |value: &toml::Value| {
            let pairs = value.as_table()?.iter();
            pairs
                .map(|(name, value)| Some((name.clone(), value.as_str()?.into())))
                .collect::<Option<_>>()
        };
        self.value("otlp_headers")?.map_or(Ok(Vec::new()), |value| {
            table(value).with_context(|| bad("otlp_headers", "use { NAME = \"VALUE\" }"))
        })
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        let text = |value: &toml::Value| {
            (value.as_str().map(str::to_owned)).with_context(|| bad(key, "put it in quotes"))
        };
        self.value(key)?.map(text).transpose()
    }

    fn value(&self, key: &str) -> Result<Option<&toml::Value>> {
        let Some(own) = &self.0 else {
            return Ok(None);
        };
        let table = (own.as_table())
            .with_context(|| format!("{}: write `push` as a table, [push]", file()))?;
        if let Some(unknown) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let distance = |key: &&str| strsim::damerau_levenshtein(unknown, key);
            let nearest = KEYS.into_iter().min_by_key(distance).unwrap_or_default();
            bail!(
                "{}: unknown key `{unknown}` in [push]; did you mean `{nearest}`?",
                file()
            );
        }
        Ok(table.get(key))
    }
}

/// The user's own file, as messages name it.
pub fn file() -> String {
    super::user_file().map_or(super::FILE_NAME.into(), |path| path.display().to_string())
}

fn place(key: &str) -> String {
    format!("{}: `{key}` in [push]", file())
}

fn bad(key: &str, remedy: &str) -> String {
    format!("{} is not valid: {remedy}", place(key))
}

fn address(source: &str, url: &str) -> Result<Address> {
    (url.parse()).map_err(|why| anyhow!("{source} has no valid URL: {why}"))
}

/// An empty variable counts as not set.
fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}

fn named(name: &str) -> Option<(String, String)> {
    Some((name.into(), variable(name)?))
}

/// An option of the OTLP exporter. The variable for traces outranks the general one.
fn otel(option: &str) -> Option<(String, String)> {
    named(&format!("OTEL_EXPORTER_OTLP_TRACES_{option}"))
        .or_else(|| named(&format!("OTEL_EXPORTER_OTLP_{option}")))
}

/// The first choice is the default.
fn otel_choice(option: &str, choices: &[&'static str]) -> Result<&'static str> {
    let Some((name, text)) = otel(option) else {
        return Ok(choices[0]);
    };
    let chosen = choices.iter().find(|one| one.eq_ignore_ascii_case(&text));
    (chosen.copied())
        .with_context(|| format!("{name} is not valid: use {}", choices[..2].join(" or ")))
}

/// Reads `a=1,b=2`, with percent escapes.
fn pairs(source: &str, text: &str) -> Result<Vec<(String, String)>> {
    let pair = |part: &str| match part.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => {
            Ok((decoded(key.trim()), decoded(value.trim())))
        }
        _ => bail!("{source} is not valid: use NAME=VALUE,NAME=VALUE, with %2C for a comma"),
    };
    (text.split(',').filter(|part| !part.trim().is_empty()))
        .map(pair)
        .collect()
}

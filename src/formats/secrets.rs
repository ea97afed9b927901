//! Takes the values of a build's credentials out of any text that gprof quotes or stores.

use super::credentials::is_credential_name;
use super::properties;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex, RegexBuilder};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

pub const MASK: &str = "***";

/// Values that switch something on or off, whatever their name.
const SWITCHES: &str = "true false yes no on off none null 0 1";

/// Defaults that everyone knows, and words of any build's output. Masking one wherever it stands
/// would spoil the text, and tell the reader what it is.
const COMMON: &str = "admin android build changeit changeme debug default dummy example gradle java \
    kotlin local main mysql password postgres release root secret test token unset user";

/// Names that hold no credential: the shell's folders, the keys by which CI servers name things,
/// and those whose last word says something about a credential.
static ABOUT: LazyLock<Regex> = LazyLock::new(|| {
    let words =
        "Alias|Name|Username|File|Filename|Path|Dir|Sock|Type|Enabled|Required|Timeout|Ttl|Version";
    let keys = "(project|cache|step|plan|job)[-_.]?key";
    pattern(&format!(
        "^(OLD)?PWD$|({words})$|(?i:([-_.]|key|store)({words})$|{keys}$)"
    ))
});

const LARGEST_SETTINGS: u64 = 1 << 20;

/// A longer value is looked for only as it is, since Gradle waits while the pattern is compiled.
const LONGEST_ESCAPED: usize = 1024;

/// `https\://` is how a properties file spells one, and `https:\/\/` how JSON may.
static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#":\\?/\\?/[^\s"<>]+"#));

/// The user may be the token. A password may hold a slash, unless it reads as a port.
static LOGIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(:\\?/\\?/)([^/:@]+:[0-9]*[^0-9/@,'][^,'\s]*|[^/\s]+)@"));

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([?&;#]([\w.-]+)\\?=)[^&;#']+"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The default knows no value, and masks only what URLs hold. It has no `Debug`, which would show them.
#[derive(Clone, Default)]
pub struct Secrets {
    known: Option<Regex>,
    project_root: String,
}

impl Secrets {
    /// Those of this process's environment, of Gradle's arguments, and of the files that hold settings.
    pub fn of_build(
        project_root: &Path,
        gradle_home: Option<&Path>,
        arguments: &[impl AsRef<OsStr>],
    ) -> Self {
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let variables = env::vars_os().map(|(name, value)| (text(&name), text(&value)));
        let mut named: Vec<_> = variables.collect();
        let users = gradle_home.map(|home| home.join("gradle.properties"));
        for path in users.into_iter().chain(settings_files(project_root)) {
            for (name, value) in settings(&path) {
                // Gradle reads the file as Latin-1, and a script that copies it keeps its UTF-8.
                let bytes: Option<Vec<u8>> = value.chars().map(|c| u8::try_from(c).ok()).collect();
                let as_saved = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
                named.extend(as_saved.map(|value| (name.clone(), value)));
                named.push((name, value));
            }
        }
        let words: Vec<_> = arguments.iter().map(|word| text(word.as_ref())).collect();
        named.extend(options(&words));
        Self::of(project_root, named)
    }

    /// For a build whose arguments are unknown. Without `gradle_home`, the usual one is read.
    pub fn of_project(project_root: &Path, gradle_home: Option<&Path>) -> Self {
        let usual = (env::var_os("GRADLE_USER_HOME").map(PathBuf::from))
            .or_else(|| Some(env::home_dir()?.join(".gradle")));
        Self::of_build(project_root, gradle_home.or(usual.as_deref()), &[""; 0])
    }

    /// Compiles the fixed patterns, for a caller that will be in a hurry later.
    pub fn prepare() {
        Self::of(Path::new(""), [("token".into(), String::new())]).mask("://?a=b");
    }

    /// Takes any names with their values, and keeps the credentials among them.
    pub fn of(project_root: &Path, named: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut forms = BTreeSet::new();
        for (name, value) in named {
            // As in `GRADLE_OPTS`, `org.gradle.jvmargs` or a shell's script.
            let inner = options(&shlex::split(&value).unwrap_or_default());
            for (name, value) in inner.into_iter().chain([(name, value)]) {
                let value = value.trim();
                if holds_credential(&name, value, project_root) {
                    forms.extend(forms_of(&name, value));
                }
                for login in LOGIN.captures_iter(value) {
                    let password = login[2].split_once(':').map_or("", |(_, it)| it);
                    let password = percent_decode_str(password).decode_utf8_lossy();
                    forms.extend(forms_of("password", &password));
                }
            }
        }
        // One value may begin with another.
        let mut forms = Vec::from_iter(forms);
        forms.sort_by_key(|(length, _)| std::cmp::Reverse(*length));
        let forms: Vec<_> = forms.into_iter().map(|(_, form)| form).collect();
        let known = (!forms.is_empty()).then(|| {
            let mut builder = RegexBuilder::new(&forms.join("|"));
            (builder.size_limit(usize::MAX).build()).expect("escaped values")
        });
        Self {
            known,
            project_root: project_root.to_string_lossy().into_owned(),
        }
    }

    /// Mask a text before cutting it short, since half a value is not found.
    pub fn mask(&self, text: &str) -> String {
        self.mask_unless(text, |_| false)
    }

    /// For the names of tasks, classes and files, which must still match those in samples and in
    /// other builds. A test database's password is often the project's name, so values that read
    /// as a name stay, and so do those that the project's path holds.
    pub fn mask_name(&self, name: &str) -> String {
        self.mask_unless(name, |value| {
            let is_letter = |byte: u8| byte.is_ascii_lowercase() || b"-_".contains(&byte);
            let reads_as_name = value.len() < 16 && value.bytes().skip(1).all(is_letter);
            reads_as_name || value.len() < 6 || self.project_root.contains(value)
        })
    }

    fn mask_unless(&self, text: &str, stays: impl Fn(&str) -> bool) -> String {
        let text = match &self.known {
            Some(known) => known.replace_all(text, |found: &Captures| {
                let name = found.iter().skip(1).flatten().next();
                match stays(&found[0]) {
                    true => found[0].to_owned(),
                    false => format!("{}{MASK}", name.map_or("", |name| name.as_str())),
                }
            }),
            None => text.into(),
        };
        (URL.replace_all(&text, |url: &Captures| masked_url(&url[0]))).into_owned()
    }
}

/// Builds keep their keys beside `gradle.properties`: in `local.properties`, `keystore.properties`, `.env` and the like.
fn settings_files(project_root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(project_root).into_iter().flatten().flatten();
    let is_read = |path: &PathBuf| {
        (is_dotenv(path) || path.extension() == Some("properties".as_ref()))
            && (path.metadata()).is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SETTINGS)
    };
    entries.map(|entry| entry.path()).filter(is_read)
}

/// `.env.example` and its like hold placeholders, which are ordinary words.
fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name == ".env" || name == ".env.local"
}

fn settings(path: &Path) -> Vec<(String, String)> {
    let file = fs::read(path).unwrap_or_default();
    let mut named = Vec::from_iter(properties::entries(&file));
    if is_dotenv(path) {
        let text = String::from_utf8_lossy(&file);
        let words = text.lines().filter_map(shlex::split).flatten();
        named.extend(options(&Vec::from_iter(words)));
    }
    // A value that goes into `BuildConfig` as it stands has its quotes in the file.
    let unquoted = |(name, value): &(String, String)| {
        let inner = value.trim().strip_prefix('"')?.strip_suffix('"')?;
        Some((name.clone(), inner.to_owned()))
    };
    named.extend(Vec::from_iter(named.iter().filter_map(unquoted)));
    named
}

fn masked_url(url: &str) -> String {
    let url = LOGIN.replace_all(url, format!("${{1}}{MASK}@"));
    let masked = PARAMETER.replace_all(&url, |found: &Captures| {
        let name = found[2].to_lowercase();
        let signs = ["sig", "code"].contains(&&*name) || name.ends_with("signature");
        match signs || is_credential_name(&found[2]) {
            true => format!("{}{MASK}", &found[1]),
            false => found[0].to_owned(),
        }
    });
    masked.into_owned()
}

/// The values in `-Pa=b`, `-D a=b`, `--project-prop=a=b`, `A=b` and `--a b`, and each word by itself.
fn options(words: &[String]) -> Vec<(String, String)> {
    let mut named = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let flags = ["-P", "-D", "--project-prop=", "--system-prop="];
        let assignment = flags.iter().find_map(|flag| word.strip_prefix(flag));
        let next = words.get(at + 1).filter(|next| !next.starts_with('-'));
        match (assignment.unwrap_or(word).split_once('='), next) {
            (Some((name, value)), _) if !name.contains(' ') => {
                named.push((name.into(), value.into()));
            }
            (None, Some(next)) if word.starts_with("--") => named.push((word.into(), next.into())),
            _ => {}
        }
        named.push((String::new(), word.clone()));
    }
    named
}

fn holds_credential(name: &str, value: &str, project_root: &Path) -> bool {
    let path = Path::new(value);
    let is_file = || path.is_absolute() && path.exists() || project_root.join(path).is_file();
    is_credential_name(name) && !ABOUT.is_match(name) && !is_file()
}

/// Patterns for the ways in which a value is written, each with the length of what it finds.
fn forms_of(name: &str, value: &str) -> Vec<(usize, String)> {
    let is_in = |list: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(value));
    let length = value.chars().count();
    if value.is_empty() || is_in(SWITCHES) {
        return Vec::new();
    }
    let edge = |letter: Option<char>| match letter {
        Some(letter) if letter.is_ascii_alphanumeric() => r"(?-u:\b)",
        _ => "",
    };
    let (start, end) = (edge(value.chars().next()), edge(value.chars().last()));
    if length < 4 || is_in(COMMON) {
        let name = regex::escape(name.trim_start_matches("ORG_GRADLE_PROJECT_"));
        let form = format!(r#"({name}["']?[ =:]+["']?){}{end}"#, spellings(value));
        return vec![(length, form)];
    }
    let is_all = |kind: fn(&u8) -> bool| value.as_bytes().iter().all(kind);
    let is_plain = is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit);
    let mut forms = vec![match length < 6 || length < 10 && is_plain {
        // It may be a part of any longer word or number.
        true => (length, format!("{start}{}{end}", spellings(value))),
        false => (length, spellings(value)),
    }];
    // A key's lines are quoted one by one, and a header's token without its `Bearer`.
    let parts = value.split_whitespace().flat_map(|it| it.split("\\n"));
    let parts = parts.filter(|part| part.len() >= 16).map(String::from);
    let encoded = encodings(value).filter(|form| form.len() >= 7);
    forms.extend((parts.chain(encoded)).map(|form| (form.chars().count(), spellings(&form))));
    forms
}

/// Hexadecimal, and Base64 at each of the three offsets that it may have in a longer text, as
/// after the user in a `Basic` header.
fn encodings(value: &str) -> impl Iterator<Item = String> {
    let base64 = (0..3).map(move |offset| {
        let bytes = [&[0; 2][..offset], value.as_bytes()].concat();
        // The letters at both ends also depend on the bytes around it.
        STANDARD_NO_PAD.encode(&bytes)[(offset * 8).div_ceil(6)..bytes.len() * 8 / 6].to_owned()
    });
    let url_safe = |form: String| [form.replace('+', "-").replace('/', "_"), form];
    let all = base64.flat_map(url_safe).chain([hex::encode(value)]);
    // Whole key stores are kept in variables, encoded already.
    all.filter(move |_| value.len() <= 256)
}

/// Matches the value with any of its signs escaped, as for a URL, a string literal or XML.
fn spellings(value: &str) -> String {
    if value.len() > LONGEST_ESCAPED {
        return regex::escape(value);
    }
    let spell = |letter: char| {
        if letter.is_ascii_alphanumeric() {
            return letter.to_string();
        }
        let plain = letter.to_string();
        let percent: String = plain.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let units = plain.encode_utf16().map(|unit| format!(r"\\u{unit:04x}"));
        let (units, code) = (units.collect::<String>(), u32::from(letter));
        let own = match letter {
            ' ' => r"|\+",
            '\n' => r"|\r\n|\\n",
            '\t' => r"|\\t",
            '&' | '<' | '>' | '"' | '\'' => "|&[a-z]{2,4};",
            _ => "",
        };
        let plain = regex::escape(&plain);
        format!(r"(?:(?i-u:{percent}|{units}|&#{code};|&#x{code:x};){own}|\\?{plain})")
    };
    value.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn knowing(named: &[(&str, &str)]) -> Secrets {
        let named = named.iter().map(|&(name, it)| (name.into(), it.into()));
        Secrets::of(Path::new("/home/me/shop2024"), named)
    }

    #[test]
    fn values_come_from_both_properties_files_and_the_command_line() {
        let (project, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let file =
            "\u{feff}nexusPassword = one-1é\r\nversion=seven-7\r\nrepo=https://me:two%2B22@host";
        fs::write(project.path().join("gradle.properties"), file).unwrap();
        let file = "org.gradle.jvmargs=-Xmx1g -Dhttp.proxyPassword=three-3";
        fs::write(home.path().join("gradle.properties"), file).unwrap();
        let arguments = [
            "-PapiKey=four-4",
            "-D",
            "a.token=five-5",
            "gradle publish --password six-66",
        ];
        let secrets = Secrets::of_build(project.path(), Some(home.path()), &arguments);
        assert_eq!(
            secrets.mask("one-1é one-1Ã© two+22 three-3 four-4 five-5 six-66 seven-7"),
            "*** *** *** *** *** *** *** seven-7"
        );
    }

    #[test]
    fn values_come_from_the_files_that_projects_keep_their_keys_in() {
        let project = tempfile::tempdir().unwrap();
        for (name, text) in [
            (
                "local.properties",
                "sdk.dir=/opt/sdk\r\nMAPS_API_KEY=\"one-11\"\r\n",
            ),
            ("keystore.properties", "storePassword=two-22"),
            (
                ".env",
                "# don't commit\nexport TOKEN='three 3' # ours\nSECRET=four-4\r\n",
            ),
            (".env.example", "TOKEN=your-token"),
        ] {
            fs::write(project.path().join(name), text).unwrap();
        }
        let secrets = Secrets::of_build(project.path(), None, &[""; 0]);
        assert_eq!(
            secrets.mask("one-11 two-22 three 3 four-4 your-token /opt/sdk"),
            "*** *** *** *** your-token /opt/sdk"
        );
    }

    #[test]
    fn short_and_common_values_leave_ordinary_text_alone() {
        let secrets = knowing(&[
            ("signing", "true"),
            ("ORG_GRADLE_PROJECT_storePassword", "android"),
            ("keyAlias", "upload"),
            ("PWD", "/gone/app"),
            ("DB_PASS", "ab"),
            ("PIN", "2048"),
            ("TOKEN", ""),
        ]);
        let ordinary = "signing=true com.android.tools upload /gone/app ab -Xmx2048m";
        assert_eq!(secrets.mask(ordinary), ordinary);
        assert_eq!(
            secrets.mask("storePassword 'android', DB_PASS=ab, with 2048"),
            "storePassword '***', DB_PASS=***, with ***"
        );
    }

    #[test]
    fn only_a_whole_last_word_says_that_a_name_holds_no_credential() {
        let masks = |name| knowing(&[(name, "4.1-beta")]).mask("4.1-beta") == MASK;
        let ordinary = "authVersion TOKEN_TTL keyalias SONAR_PROJECT_KEY sonar.projectKey";
        assert_eq!(ordinary.split(' ').find(|name| masks(name)), None);
        let secret = "pwd PASSWORD_SUPERUSER DB_PASSWORD_USER tokenProfile apiKey";
        assert_eq!(secret.split(' ').find(|name| !masks(name)), None);
    }

    #[test]
    fn the_path_of_a_file_in_the_project_is_no_credential() {
        let project = tempfile::tempdir().unwrap();
        fs::write(project.path().join("release.jks"), "").unwrap();
        let arguments = ["-Pkeystore=release.jks", "-Psecret=other.jks"];
        let secrets = Secrets::of_build(project.path(), None, &arguments);
        assert_eq!(secrets.mask("release.jks other.jks"), "release.jks ***");
    }

    #[test]
    fn a_password_that_is_also_a_name_stays_in_names() {
        let secrets = knowing(&[("DB_PASSWORD", "web-shop"), ("TOKEN", "hunter2")]);
        let path = "web-shop/hunter2.txt";
        assert_eq!(secrets.mask_name(path), "web-shop/***.txt");
        assert_eq!(secrets.mask(path), "***/***.txt");
        let root = "/home/me/shop2024/build.gradle";
        assert_eq!(knowing(&[("PASS", "shop2024")]).mask_name(root), root);
    }

    #[test]
    fn encoded_values_are_found() {
        let key = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END KEY-----";
        let secrets = knowing(&[("DEPLOY_TOKEN", "p@ss w&rd:é"), ("signingKey", key)]);
        for text in [
            "p%40ss+w%26rd%3A%C3%A9",
            "p@ss%20w&rd:%c3%a9",
            r"p@ss w&rd\:\u00E9",
            "p@ss w&amp;rd:&#233;",
            "7040737320772672643ac3a9",
            "cEBzcyB3JnJkOsOp",
            "MIIEvQIBADANBgkqhkiG9w0B",
            &key.replace('\n', "\\n"),
        ] {
            assert_eq!(secrets.mask(text), MASK, "{text}");
        }
        for user in ["a", "ab", "abc"] {
            let header = STANDARD_NO_PAD.encode(format!("{user}:p@ss w&rd:é"));
            assert!(secrets.mask(&header).len() <= 10, "{header}");
        }
    }

    #[test]
    fn urls_lose_their_logins_and_tokens() {
        for (text, expected) in [
            (
                "GET 'https://ci:pw@host/a.pom'.",
                "GET 'https://***@host/a.pom'.",
            ),
            ("https://ci:p@w/d@host/a", "https://***@host/a"),
            ("https://ci:p/w@host/a", "https://***@host/a"),
            (r"url=https\://t0ken@host", r"url=https\://***@host"),
            (
                "'http://h/?a=1&access_token=x&sig=y'",
                "'http://h/?a=1&access_token=***&sig=***'",
            ),
            (
                "jdbc:sqlserver://h;password=x;a=b",
                "jdbc:sqlserver://h;password=***;a=b",
            ),
            (
                "http://host:8080/@scope/a me@host",
                "http://host:8080/@scope/a me@host",
            ),
        ] {
            assert_eq!(Secrets::default().mask(text), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 30, ..Default::default() })]

        #[test]
        fn any_value_is_masked(value in "Z[ -~é😀\n]{4,20}7", around in "[a-z =]{0,4}") {
            let masked = knowing(&[("token", &value)]).mask(&format!("{around}{value}{around}"));
            prop_assert_eq!(masked, format!("{around}{MASK}{around}"));
        }
    }
}

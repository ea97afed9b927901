//! Which lines of build logic may hold a credential. Recordings and reports are sent to others, so
//! this errs towards hiding.

use regex::Regex;
use std::sync::LazyLock;

/// Made from `agent/credential-words.txt`.
const NAME: &str = env!("CREDENTIAL_NAME");

/// Whether a property, variable or option is named like a credential.
pub fn is_credential_name(name: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(NAME).expect("a valid pattern"));
    PATTERN.is_match(name)
}

/// Words and shapes that go with a credential, whose value may be on later lines.
static SIGN: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        NAME,
        "-----BEGIN",
        // A user in an address or after a command's option, and a signed address.
        r#"://[^/\s'"]*@|jdbc:|[?&](?i:sig|signature|code)="#,
        r#"[\s'"]--?(?:u|user)['",\s=]|(?:mysql\w*|sshpass)\b.*[\s'"]-p"#,
        r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|ASIA|AIza|[sr]k_(?:live|test)_|npm_|eyJ)",
    ];
    Regex::new(&signs.join("|")).expect("a valid pattern")
});

/// A long run of letters and digits, such as keys are made of.
fn looks_random(line: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && !"+-_".contains(c));
    words.any(|word| {
        let digits = word.bytes().filter(u8::is_ascii_digit).count();
        let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
        let is_mixed = capitals * 3 > word.len() && word.bytes().any(|b| b.is_ascii_lowercase());
        word.len() >= 16 && (digits >= 3 || is_mixed)
    })
}

/// For each line, whether it looks like a credential or continues a statement or block that did.
pub fn hidden_lines(text: &str) -> impl Iterator<Item = bool> {
    let (mut depth, mut in_long_string) = (0usize, false);
    // The last line that was not empty, if it belonged to such a statement.
    let mut previous: Option<&str> = None;
    text.lines().map(str::trim).map(move |line| {
        if line.is_empty() {
            return false;
        }
        let goes_on = previous.is_some_and(|previous| {
            previous.ends_with(['=', '+', ',', ':', '\\', '.'])
                || previous.ends_with(" to")
                || line.starts_with(['.', '+', '?', ':', '=', '{', '"', '\''])
        });
        let in_statement =
            depth > 0 || in_long_string || goes_on || SIGN.is_match(&line.replace("keySet(", "("));
        if in_statement {
            let opened = line.matches(['(', '[', '{']).count();
            depth = (depth + opened).saturating_sub(line.matches([')', ']', '}']).count());
            in_long_string ^=
                (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
        }
        previous = in_statement.then_some(line);
        in_statement || looks_random(line)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_of_a_credential_shows() {
        for script in [
            "storePassword 'hunter2'",
            "val API_KEY = \"hunter2\"",
            "ext.nexusPass = 'hunter2'",
            "def mapsKey = 'hunter2'",
            "url 'https://ci:hunter2@repo.example/maven'",
            "'curl -u ci:hunter2 https://example.org'.execute()",
            "commandLine 'mysql', '-phunter2'",
            "def x = 'ghp_hunter2'",
            "def x = 'Zk3hunter2Qx9Lm0Pw7'",
            "credentials {\n  username 'ci'\n  value 'hunter2'\n}",
            "val token =\n\n  decode(\"hunter2\")",
            "def secret = System.getenv('S')\r\n  ?: 'hunter2'",
            "header('Authorization',\n  prefix +\n  name('hunter2'))",
            "def key = \"\"\"\nab\ncd\nef\nhunter2\n\"\"\"",
        ] {
            let text = format!("{script}\nprintln 'after'\n");
            let lines = text.lines().zip(hidden_lines(&text));
            let shown: Vec<_> = lines
                .filter(|(_, is_hidden)| !is_hidden)
                .map(|(line, _)| line)
                .collect();
            assert!(!shown.concat().contains("hunter2"), "{script}");
            assert_eq!(shown.last(), Some(&"println 'after'"), "{script}");
        }
    }

    #[test]
    fn ordinary_build_logic_shows() {
        for line in [
            "def revision = 'git describe --tags'.execute().text.trim()",
            "configurations.runtimeClasspath.files.each { println it.path }",
            "implementation 'org.jetbrains.kotlin:kotlin-stdlib-jdk8:2.2.21'",
            "tasks.withType(AbstractKotlinCompileTool).all { author = 'x' }",
            "project.properties.keySet().findAll { it ==~ Pattern.compile('a') }",
        ] {
            assert_eq!(hidden_lines(line).next(), Some(false), "{line}");
        }
    }
}

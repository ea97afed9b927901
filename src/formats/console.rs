//! What Gradle prints.

const MOST_LINES: usize = 12;

/// Without colours and carriage returns.
pub fn plain(output: &[u8]) -> String {
    String::from_utf8_lossy(&anstream::adapter::strip_bytes(output).into_vec()).replace('\r', "")
}

/// Where and why a build failed. Where Gradle did not get as far as saying so, the last lines.
pub fn failure(output: &str) -> Option<String> {
    let (mut lines, mut is_wanted) = (Vec::new(), false);
    for line in output.lines().filter(|line| !line.trim().is_empty()) {
        if line.starts_with("* ") || line.starts_with("BUILD FAILED") {
            is_wanted = ["* Where:", "* What went wrong:"].contains(&line);
        } else if is_wanted
            && !line
                .trim_start()
                .starts_with("See https://docs.gradle.org/")
        {
            lines.push(line);
        }
    }
    if lines.is_empty() {
        lines.extend(output.trim().lines().rev().take(MOST_LINES));
        lines.reverse();
    }
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES.., ["…"]);
    }
    (!lines.is_empty()).then(|| lines.join("\n").replace('\t', "    "))
}

/// Why a build that succeeded stored no configuration cache entry, to follow "missed because".
pub fn discarded_entry(output: &str) -> Option<String> {
    let said = |line: &str| {
        let rest = (line.strip_prefix("Configuration cache entry discarded"))
            .or(line.strip_prefix("Configuration cache disabled"))?;
        Some(format!(
            "Gradle keeps no entry{}",
            rest.replacen(" because ", ": ", 1).trim_end_matches('.')
        ))
    };
    output.lines().find_map(said)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_gradles_own_words_or_else_the_last_ones() {
        let output = b"> Task :a FAILED\r\n\r\n* Where:\r\nBuild file 'b' line: 2\r\n\r\n\
            * What went wrong:\r\n\x1b[31mIt broke.\x1b[m\r\n> Badly\r\n\r\n* Try:\r\n> Run\r\n\r\nBUILD FAILED";
        let expected = "Build file 'b' line: 2\nIt broke.\n> Badly";
        assert_eq!(failure(&plain(output)).unwrap(), expected);
        assert_eq!(failure("\nERROR: no java\n").unwrap(), "ERROR: no java");
        assert_eq!(failure(" \n"), None);
    }
}

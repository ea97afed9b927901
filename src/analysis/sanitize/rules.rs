//! The table of rules, and finding the one that decides a frame.

use foldhash::HashMap;

/// The built-in rules, as `gprof sanitize --rules` prints them.
pub const TABLE: &str = include_str!("rules.txt");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Keep,
    /// Hidden, unless the user's code called it.
    Drop,
    Hide,
    Dynamic,
}

impl Action {
    const WORDS: [(Self, &str); 4] = [
        (Self::Keep, "keep"),
        (Self::Drop, "drop"),
        (Self::Hide, "hide"),
        (Self::Dynamic, "dynamic"),
    ];
}

struct Rule {
    action: Action,
    /// The pattern's text between its asterisks.
    pieces: Vec<String>,
}

pub struct Rules {
    /// The user's own come first.
    rules: Vec<Rule>,
    own: usize,
    /// Rules by the package that their pattern starts with, so that few are tried on a frame.
    by_package: HashMap<String, Vec<usize>>,
}

impl Rules {
    /// The user's rules, which apply to any frame, ahead of the built-in ones.
    pub fn with<'a>(own: impl IntoIterator<Item = (Action, &'a str)>) -> Self {
        let rule = |(action, pattern): (Action, &str)| Rule {
            action,
            pieces: pattern
                .trim()
                .replace('/', ".")
                .split('*')
                .map(String::from)
                .collect(),
        };
        let mut rules: Vec<_> = own.into_iter().map(rule).collect();
        let own = rules.len();
        rules.extend(TABLE.lines().filter_map(parse_line).map(rule));
        let mut by_package = HashMap::<_, Vec<_>>::default();
        for (index, rule) in rules.iter().enumerate() {
            let start = &rule.pieces[0];
            let package = &start[..start.rfind('.').map_or(0, |at| at + 1)];
            by_package
                .entry(package.to_owned())
                .or_default()
                .push(index);
        }
        Self {
            rules,
            own,
            by_package,
        }
    }

    /// `name` has dots. Only the user's own rules apply to the user's code.
    pub fn action(&self, name: &str, users_code: bool) -> Action {
        let mut first = if users_code {
            self.own
        } else {
            self.rules.len()
        };
        let mut action = Action::Keep;
        let package_ends = name.bytes().enumerate().filter(|(_, byte)| *byte == b'.');
        for end in std::iter::once(0).chain(package_ends.map(|(at, _)| at + 1)) {
            let candidates = self.by_package.get(&name[..end]).into_iter().flatten();
            let mut earlier = candidates.take_while(|&&index| index < first);
            if let Some(&index) = earlier.find(|&&index| self.rules[index].matches(name)) {
                (first, action) = (index, self.rules[index].action);
            }
        }
        action
    }

    /// Every rule in force, in the form of the table.
    pub fn describe(&self) -> String {
        let mut text = String::new();
        for rule in &self.rules[..self.own] {
            let word = Action::WORDS
                .iter()
                .find(|(action, _)| *action == rule.action);
            let word = word.map_or("", |(_, word)| word);
            text += &format!("{word:<9}{}\n", rule.pieces.join("*"));
        }
        match self.own {
            0 => TABLE.to_owned(),
            _ => format!("# From gprof.toml\n{text}\n{TABLE}"),
        }
    }
}

fn parse_line(line: &str) -> Option<(Action, &str)> {
    let (word, pattern) = line.split_once(' ')?;
    let (action, _) = Action::WORDS.iter().find(|(_, known)| *known == word)?;
    Some((*action, pattern))
}

impl Rule {
    fn matches(&self, name: &str) -> bool {
        let [first, middle @ .., last] = &self.pieces[..] else {
            return self.pieces[0] == name;
        };
        let between = name
            .strip_prefix(first)
            .and_then(|rest| rest.strip_suffix(last));
        let after = |rest: &'_ str, piece: &String| {
            memchr::memmem::find(rest.as_bytes(), piece.as_bytes()).map(|at| at + piece.len())
        };
        between.is_some_and(|between| {
            let next = |from, piece| Some(from + after(&between[from..], piece)?);
            middle.iter().try_fold(0, next).is_some()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_a_rule_or_a_comment() {
        for line in TABLE
            .lines()
            .filter(|l| !l.is_empty() && !l.starts_with('#'))
        {
            assert!(parse_line(line).is_some(), "{line}");
        }
    }

    #[test]
    fn the_first_match_wins_and_only_own_rules_reach_users_code() {
        let rules = Rules::with([
            (Action::Keep, "java/lang/Thread.run"),
            (Action::Hide, "acme.*Wrapper.*"),
        ]);
        assert_eq!(rules.action("java.lang.Thread.run", false), Action::Keep);
        assert_eq!(
            rules.action("java.lang.Thread.runWith", false),
            Action::Drop
        );
        assert_eq!(rules.action("acme.io.LogWrapper.call", true), Action::Hide);
        assert_eq!(rules.action("acme.Wrappers.call", true), Action::Keep);
        assert_eq!(rules.action("acme.App$$Lambda.run", true), Action::Keep);
    }
}

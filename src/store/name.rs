//! The names of a recording's files, without their extensions.

use crate::model::details::Role;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub number: u32,
    pub role: Role,
    /// A forked JVM's process id, or which of a sync's further builds this is.
    pub suffix: Option<u32>,
}

/// gprof's own prefix for a role comes before the predecessor's.
const PREFIXES: [(&str, Role); 7] = [
    ("gradle-profile-", Role::Daemon),
    ("ide-profile-", Role::Ide),
    ("worker-profile-", Role::Worker),
    ("test-profile-", Role::Test),
    ("kotlin-daemon-profile-", Role::KotlinDaemon),
    ("idea-profile-", Role::Ide),
    ("profile-", Role::Daemon),
];

impl Name {
    /// Takes a file name with or without its extension.
    pub fn parse(file_name: &str) -> Option<Self> {
        let stem = file_name.split('.').next()?;
        let split = |&(prefix, role)| Some((stem.strip_prefix(prefix)?, role));
        let (numbers, role) = PREFIXES.iter().find_map(split)?;
        let (number, suffix) = match numbers.split_once('-') {
            Some((number, suffix)) => (number, Some(suffix.parse().ok()?)),
            None => (numbers, None),
        };
        Some(Self {
            number: number.parse().ok()?,
            role,
            suffix,
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = PREFIXES.iter().find(|(_, role)| *role == self.role);
        write!(f, "{}{}", prefix.ok_or(fmt::Error)?.0, self.number)?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "-{suffix}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_both_generations_parse() {
        let respelled = |name| Name::parse(name).map(|name| name.to_string());
        assert_eq!(
            respelled("test-profile-7-481.jfr").unwrap(),
            "test-profile-7-481"
        );
        assert_eq!(
            respelled("idea-profile-0.collapsed").unwrap(),
            "ide-profile-0"
        );
        assert_eq!(respelled("profile-12").unwrap(), "gradle-profile-12");
        assert_eq!(respelled("gradle-profile-7-copy.details"), None);
        assert_eq!(respelled("sanitized.collapsed"), None);
    }
}

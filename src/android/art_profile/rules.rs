//! Text rules, in the dialects of profgen and profman.

use super::pattern::{self, ANY_SIGNATURE};
use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

/// A class has none: being listed means that it is loaded at startup.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flags(u8);

impl Flags {
    pub const HOT: Flags = Flags(1);
    pub const STARTUP: Flags = Flags(2);
    pub const POST_STARTUP: Flags = Flags(4);
    const NAMES: [(Flags, char, &str); 3] = [
        (Flags::HOT, 'H', "hot"),
        (Flags::STARTUP, 'S', "startup"),
        (Flags::POST_STARTUP, 'P', "post-startup"),
    ];

    pub fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 == flags.0
    }

    pub fn add(&mut self, flags: Flags) {
        self.0 |= flags.0;
    }

    pub fn words(self) -> Vec<&'static str> {
        Flags::NAMES
            .iter()
            .filter(|(flag, ..)| self.has(*flag))
            .map(|(.., word)| *word)
            .collect()
    }

    /// Takes the flags off the front of a rule.
    pub fn split(rule: &str) -> (Flags, &str) {
        let target = rule.trim_start_matches(['H', 'S', 'P']);
        let letters = &rule[..rule.len() - target.len()];
        let given = Flags::NAMES
            .iter()
            .filter(|(_, letter, _)| letters.contains(*letter));
        (Flags(given.map(|(flag, ..)| flag.0).sum()), target)
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Flags::NAMES
            .iter()
            .filter(|(flag, ..)| self.has(*flag))
            .try_for_each(|(_, letter, _)| write!(f, "{letter}"))
    }
}

impl Serialize for Flags {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Each class or method once, with the flags of all its rules.
#[derive(Debug, Default, PartialEq)]
pub struct Rules(pub BTreeMap<String, Flags>);

#[derive(Default, Serialize)]
pub struct Counts {
    pub classes: usize,
    pub methods: usize,
    pub hot: usize,
    pub startup: usize,
    pub post_startup: usize,
}

impl Counts {
    pub fn of(classes: usize, methods: impl Iterator<Item = Flags>) -> Counts {
        let mut counts = Counts {
            classes,
            ..Counts::default()
        };
        for flags in methods {
            counts.methods += 1;
            counts.hot += usize::from(flags.has(Flags::HOT));
            counts.startup += usize::from(flags.has(Flags::STARTUP));
            counts.post_startup += usize::from(flags.has(Flags::POST_STARTUP));
        }
        counts
    }
}

impl Rules {
    pub fn parse(text: &str) -> Result<Rules> {
        let mut rules = Rules::default();
        for (number, line) in crate::formats::text::lines(text) {
            let rule = line.split('#').next().unwrap_or_default().trim();
            // Files that were joined keep their byte order marks.
            let rule = rule.trim_start_matches('\u{feff}');
            if rule.is_empty() {
                continue;
            }
            let shown = || rule.chars().take(200).collect::<String>();
            let (flags, target) =
                parse_rule(rule).with_context(|| format!("line {number}, `{}`", shown()))?;
            rules.add(target, flags);
        }
        Ok(rules)
    }

    pub fn add(&mut self, target: String, flags: Flags) {
        self.0.entry(target).or_default().add(flags);
    }

    pub fn counts(&self) -> Counts {
        let methods = || {
            self.0
                .iter()
                .filter(|(target, _)| pattern::is_method(target))
        };
        Counts::of(
            self.0.len() - methods().count(),
            methods().map(|(_, flags)| *flags),
        )
    }

    pub fn wildcards(&self) -> impl Iterator<Item = (&String, &Flags)> {
        self.0
            .iter()
            .filter(|(target, _)| pattern::has_wildcard(target))
    }
}

fn parse_rule(rule: &str) -> Result<(Flags, String)> {
    // profman's `{annotation}` prefix and inline caches say nothing about what is compiled.
    let annotated = rule.strip_prefix('{').and_then(|rest| rest.split_once('}'));
    let rule = annotated.map_or(rule, |(_, rule)| rule);
    let (flags, target) = Flags::split(rule.split('+').next().unwrap_or_default());
    if target.is_empty() && rule.len() == 1 {
        return Ok((Flags::default(), checked_target(rule)?));
    }
    let target = checked_target(target)?;
    match (pattern::is_method(&target), flags == Flags::default()) {
        (true, true) => bail!("a method needs one or more of the flags H, S and P before it"),
        (false, false) => bail!("a class takes no flags; for its methods, add `->**(**)**`"),
        _ => Ok((flags, target)),
    }
}

/// Checks the spelling of a class or method.
pub fn checked_target(target: &str) -> Result<String> {
    static SHAPES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let class = r"L[^;()\x00-\x20.]+;";
        let kind = format!(r"\[*(?:[ZBSCIJFD]|{class})");
        let name = r"[^;()/\x00-\x20.]+";
        let loose = r"[^()\x00-\x20.]*[*?][^()\x00-\x20.]*";
        [
            format!(r"^(?:{kind}|V|L[^;()\x00-\x20.]*\*)$"),
            format!(r"^{name}\("),
            format!(r"^{name}\((?:(?:{kind})*|{loose})\)(?:V|{kind}|{loose})$"),
        ]
        .map(|shape| Regex::new(&shape).expect("the expression is fixed"))
    });
    let [class_shape, call_shape, method_shape] = &*SHAPES;
    let class = pattern::class_of(target);
    ensure!(
        class_shape.is_match(class),
        "expected a class such as `Lcom/example/App;`"
    );
    // `Lcom/example/**` needs no semicolon: the wildcard stands for it too.
    let end = if class.ends_with('*') { ";" } else { "" };
    Ok(match target.split_once("->") {
        None => format!("{class}{end}"),
        Some((_, "*")) => format!("{class}{end}->**{ANY_SIGNATURE}"),
        Some((_, method)) if method_shape.is_match(method) => format!("{class}{end}->{method}"),
        Some((_, method)) if call_shape.is_match(method) => {
            bail!(
                "the signature is cut short or malformed; expected one such as `(ILjava/lang/String;)V`"
            )
        }
        Some(_) => bail!("a method needs its signature, such as `run(I)V`, or `run(**)**` for any"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn dialects_give_the_same_rules() {
        let profman = "# boot\r\n{pkg}HLa/B;->f(La/C;)I+]La/C;La/D;,La/E;\r\r\n PSLa/B;->f(La/C;)I \nSLa/C;->*\n[La/B;\n[[I";
        let plain = "HSPLa/B;->f(La/C;)I\nSLa/C;->**(**)**\n[La/B;\n[[I\n";
        assert_eq!(Rules::parse(profman).unwrap(), Rules::parse(plain).unwrap());
        assert_eq!(Rules::parse(plain).unwrap().0.len(), 4);
    }

    #[test]
    fn a_bad_rule_is_named_with_its_line() {
        for (rule, cause) in [
            ("HLa/B;", "takes no flags"),
            ("La/B;->f()V", "needs one or more of the flags"),
            ("HLa/B;->f", "needs its signature"),
            ("HLa/B;->f()Ljava/la", "cut short"),
            ("HLa/B;->f()V x", "malformed"),
            ("com.example.App", "expected a class"),
        ] {
            let error = format!("{:#}", Rules::parse(&format!("La/A;\n{rule}")).unwrap_err());
            assert!(
                error.starts_with("line 2") && error.contains(cause),
                "{error}"
            );
        }
    }

    proptest! {
        #[test]
        fn what_parses_prints_as_the_same_rules(text in "[HSP]{0,2}L[a/*é]{0,3};?(->[a*]{0,2}(\\([I*]?\\)[V*]?)?)?") {
            if let Ok(rules) = Rules::parse(&text) {
                let printed: String = rules.0.iter().map(|(target, flags)| format!("{flags}{target}\n")).collect();
                prop_assert_eq!(Rules::parse(&printed).unwrap(), rules);
            }
        }
    }
}

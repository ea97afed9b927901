//! Replaces private names part by part, so that what belonged together still does.

use super::own::OwnClasses;
use super::public;
use crate::analysis::origin::groovy_script_stem;
use crate::model::naming::simple_name;
use regex::Regex;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// The parts of a class's name that compilers add.
static SYNTHETIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\d*|Lambda|Inject|Companion|Proxy\d+|result|_run(_closure\d+)+|_closure\d+)$")
        .expect("a valid pattern")
});

pub struct Aliases {
    secret: String,
    /// Each alias that was given, and the name that it stands for.
    pub given: BTreeSet<(String, String)>,
    pub own_classes: OwnClasses,
}

impl Aliases {
    pub fn new(secret: &str) -> Self {
        Self {
            secret: secret.to_owned(),
            given: BTreeSet::new(),
            own_classes: OwnClasses::default(),
        }
    }

    pub(super) fn digest(&self, text: &str) -> String {
        hex::encode(Sha256::digest(format!("{}\0{text}", self.secret)))
    }

    fn give(&mut self, identity: &str, name: &str) -> String {
        let alias = format!("x{}", &self.digest(identity)[..10]);
        self.given.insert((alias.clone(), name.to_owned()));
        alias
    }

    pub(super) fn word(&mut self, name: &str) -> String {
        self.unless(name.is_empty(), name)
    }

    pub(super) fn unless(&mut self, is_public: bool, name: &str) -> String {
        match is_public {
            true => name.to_owned(),
            false => self.give(name, name),
        }
    }

    /// One alias for a script's file, class and plugin id: `acme.docs`, `Acme_docs`, `AcmeDocs`.
    pub(super) fn script(&mut self, name: &str) -> String {
        let letters = name
            .chars()
            .filter(|c| c.is_alphanumeric())
            .flat_map(char::to_lowercase);
        match public::path_part(&name.to_lowercase()) {
            true => name.to_owned(),
            false => self.give(&letters.collect::<String>(), name),
        }
    }

    fn each(
        &mut self,
        text: &str,
        marks: &[char],
        alias: impl Fn(&mut Self, &str) -> String,
    ) -> String {
        let part = |part: &str| {
            let name = part.strip_suffix(marks).unwrap_or(part);
            alias(self, name) + &part[name.len()..]
        };
        text.split_inclusive(marks).map(part).collect()
    }

    pub(super) fn is_public_class(&self, class: &str) -> bool {
        let dotted = class.trim_end_matches("[]").replace('/', ".");
        public::class(&dotted) && !self.own_classes.contains(&dotted)
    }

    /// Takes either spelling, and keeps it.
    pub(super) fn class(&mut self, class: &str) -> String {
        if class.is_empty() || self.is_public_class(class) {
            return class.to_owned();
        }
        let element = class.trim_end_matches("[]");
        let (package, simple) = element.split_at(element.len() - simple_name(element).len());
        // What follows is a hidden class's address.
        let simple = simple.split(['/', '.', '+']).next().unwrap_or(simple);
        let package = match package.starts_with("jdk") && simple.starts_with("$Proxy") {
            true => format!("jdk{0}proxy{0}", &package[package.len() - 1..]),
            false => self.each(package, &['/', '.'], Self::word),
        };
        package + &self.each(simple, &['$'], Self::class_part) + &class[element.len()..]
    }

    fn class_part(&mut self, part: &str) -> String {
        if let Some(stem) = groovy_script_stem(part) {
            // Gradle's hash is of the script's path, which could be guessed from it.
            format!("{}_{}", self.script(stem), &self.digest(part)[..25])
        } else if let Some(stem) = part.strip_prefix("precompiled_") {
            format!("precompiled_{}", self.script(stem))
        } else if let Some(stem) = part.strip_suffix("_gradle") {
            self.script(stem) + "_gradle"
        } else if part.ends_with("_Decorated") {
            self.word(part.trim_end_matches("_Decorated")) + "_Decorated"
        } else {
            self.unless(SYNTHETIC.is_match(part), part)
        }
    }

    pub(super) fn method(&mut self, class: &str, name: &str) -> String {
        self.unless(
            name.is_empty() || public::method(name) || self.is_public_class(class),
            name,
        )
    }

    pub(super) fn path(&mut self, path: &str) -> String {
        self.each(path, &['/'], |aliases, part| {
            let split = |ending| Some((part.strip_suffix(ending)?, ending));
            match [".gradle.kts", ".gradle", ".java", ".kt", ".groovy"]
                .into_iter()
                .find_map(split)
            {
                Some((stem, ending)) if ending.starts_with(".gradle") => {
                    aliases.script(stem) + ending
                }
                Some((stem, ending)) => aliases.word(stem) + ending,
                None => aliases.unless(public::path_part(part), part),
            }
        })
    }

    /// A project has the alias of its folder, so that its script is still found.
    pub(super) fn project(&mut self, path: &str) -> String {
        self.each(path, &[':'], |aliases, part| {
            aliases.unless(public::path_part(part), part)
        })
    }

    /// Also a configuration.
    pub(super) fn task(&mut self, path: &str) -> String {
        let (project, name) = path.split_at(path.rfind(':').map_or(0, |at| at + 1));
        self.project(project) + &self.unless(public::task(name), name)
    }

    pub(super) fn thread(&mut self, name: &str) -> String {
        self.unless(public::thread(name), name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradles_kotlin_dsl_is_public_and_addresses_in_thread_names_are_not() {
        assert!(public::class("org.gradle.kotlin.dsl.KotlinClosure1"));
        assert!(public::class("org.gradle.kotlin.dsl.execution.Interpreter"));
        assert!(public::thread("Execution worker Thread 2"));
        assert!(!public::thread("Exec process 192.168.7.12"));
    }

    #[test]
    fn generated_classes_in_public_packages_are_private() {
        let mut aliases = Aliases::new("key");
        aliases.own_classes.add("org.gradle.api.Acme");
        aliases.own_classes.add("com.google.common.base.Shop");
        for class in [
            "org/gradle/accessors/dm/LibrariesForLibs$AcmeLibraryAccessors",
            "org/gradle/kotlin/dsl/AcmeConfigurationAccessorsKt",
            "org/gradle/kotlin/dsl/Accessors96b3ii45gitqpy1kb3tvcvtxvKt",
            "org/gradle/kotlin/dsl/AcmeExtensionsKt",
            "org/gradle/kotlin/dsl/AcmePluginGroup",
            "org/gradle/api/Acme_Decorated",
            "com/google/common/base/AutoValue_Acme$1",
            "jdk/proxy3/$Proxy41",
            "com.google.acme.Thing$$Lambda.0x00007f81",
            "acme_1f6rjycwrh60jpgudu468w9sa$_acme_closure1",
            "acme/Thing[][]",
        ] {
            let frame = format!(
                "{}.{}",
                aliases.class(class),
                aliases.method(class, "getAcme")
            );
            assert!(
                !frame.to_lowercase().contains("acme") && !frame.contains("1f6rjy"),
                "{frame}"
            );
        }
        assert_eq!(aliases.class("java/lang/String[]"), "java/lang/String[]");
    }

    #[test]
    fn a_name_has_one_alias_under_one_key() {
        let mut aliases = Aliases::new("key");
        let (project, id) = (aliases.word("shop"), aliases.script("acme.docs"));
        assert_eq!(
            aliases.task(":shop:compileJava"),
            format!(":{project}:compileJava")
        );
        assert_eq!(
            aliases.path("shop/acme.docs.gradle.kts"),
            format!("{project}/{id}.gradle.kts")
        );
        assert_eq!(
            aliases.class("Acme_docs_gradle$1"),
            format!("{id}_gradle$1")
        );
        assert_ne!(Aliases::new("other").word("shop"), project);
    }
}

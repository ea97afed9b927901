//! R8's `mapping.txt`, read to turn an app's names back into those of its source.

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use std::collections::BTreeSet;

pub struct Mapping {
    pub id: Option<String>,
    /// Source descriptors by their names in the app.
    classes: HashMap<String, String>,
    /// By `Lclass;->name` in the app, which overloads share.
    methods: HashMap<String, Vec<Method>>,
}

pub struct Method {
    pub source: String,
    /// Source methods whose code R8 copied into this one.
    pub inlined: BTreeSet<String>,
    /// In the app's names. R8 states it where it differs from the source's.
    signature: Option<String>,
}

/// Lines that share a range of the app's line numbers: inlined methods, then the one they are in.
#[derive(Default)]
struct Stack<'a> {
    range: &'a str,
    key: String,
    sources: Vec<String>,
    signature: Option<String>,
}

impl Mapping {
    pub fn parse(text: &str) -> Result<Mapping> {
        let mut mapping = Mapping {
            id: None,
            classes: HashMap::default(),
            methods: HashMap::default(),
        };
        let (mut class, mut stack) = (None, Stack::default());
        for (number, line) in crate::formats::text::lines(text)
            .map(|(number, line)| (number, line.trim()))
            .filter(|(_, line)| !line.is_empty())
        {
            let malformed =
                || format!("line {number} is not part of an R8 mapping, or is cut short");
            if let Some(comment) = line.strip_prefix('#') {
                if let Some(id) = comment.trim().strip_prefix("pg_map_id:") {
                    mapping.id = Some(id.trim().to_owned());
                } else if comment.contains("com.android.tools.r8.residualsignature") {
                    let note: serde_json::Value =
                        serde_json::from_str(comment).with_context(malformed)?;
                    stack.signature = note["signature"].as_str().map(str::to_owned);
                }
                continue;
            }
            let (source, renamed) = line.split_once(" -> ").with_context(malformed)?;
            if let Some(renamed) = renamed.strip_suffix(':') {
                mapping.close(&mut stack);
                mapping
                    .classes
                    .insert(descriptor(renamed), descriptor(source));
                class = Some((source, descriptor(renamed)));
                continue;
            }
            let (source_class, app_class) = class.as_ref().with_context(malformed)?;
            if !source.contains('(') {
                mapping.close(&mut stack);
                continue;
            }
            let (range, source) = method_line(source, source_class).with_context(malformed)?;
            let key = format!("{app_class}->{renamed}");
            if range.is_empty() || (range, &key) != (stack.range, &stack.key) {
                mapping.close(&mut stack);
                (stack.range, stack.key) = (range, key);
            }
            stack.sources.push(source);
        }
        mapping.close(&mut stack);
        ensure!(
            !mapping.classes.is_empty(),
            "it maps no classes; expected R8's mapping.txt"
        );
        Ok(mapping)
    }

    fn close(&mut self, stack: &mut Stack) {
        let Stack {
            key,
            mut sources,
            signature,
            ..
        } = std::mem::take(stack);
        let Some(source) = sources.pop() else { return };
        let overloads = self.methods.entry(key).or_default();
        // A method's lines follow each other.
        let is_same = |last: &Method| {
            last.source == source && (signature.is_none() || signature == last.signature)
        };
        match overloads.last_mut().filter(|last| is_same(last)) {
            Some(method) => method.inlined.extend(sources),
            None => overloads.push(Method {
                source,
                inlined: sources.into_iter().collect(),
                signature,
            }),
        }
    }

    /// The entry for one of the app's methods.
    pub fn method(&self, target: &str) -> Option<&Method> {
        let (key, signature) = target.split_at(target.find('(')?);
        let overloads = self.methods.get(key)?;
        let source_signature = self.types(signature);
        let stated = overloads
            .iter()
            .find(|method| method.signature.as_deref() == Some(signature));
        let mut unstated = overloads.iter().filter(|method| method.signature.is_none());
        stated.or_else(|| unstated.find(|method| method.source.ends_with(&source_signature)))
    }

    /// The source's name for one of the app's classes or methods.
    pub fn source(&self, target: &str) -> String {
        let Some((class, method)) = target.split_once("->") else {
            return self.types(target);
        };
        if let Some(method) = self.method(target) {
            return method.source.clone();
        }
        let (name, signature) = method.split_at(method.find('(').unwrap_or(method.len()));
        format!("{}->{name}{}", self.types(class), self.types(signature))
    }

    /// Renames the classes in a descriptor or signature.
    fn types(&self, descriptors: &str) -> String {
        let rename = |piece: &str| {
            let (before, class) = piece.split_at(piece.find('L').unwrap_or(0));
            format!(
                "{before}{}",
                self.classes.get(class).map_or(class, String::as_str)
            )
        };
        descriptors.split_inclusive(';').map(rename).collect()
    }
}

/// `3:5:void a.B.f(int):10:12` gives `3:5:` and `La/B;->f(I)V`.
fn method_line<'a>(line: &'a str, class: &str) -> Option<(&'a str, String)> {
    let declaration = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
    let (result, rest) = declaration.split_once(' ')?;
    let (name, rest) = rest.split_once('(')?;
    let (class, name) = name.rsplit_once('.').unwrap_or((class, name));
    let arguments = rest
        .split_once(')')?
        .0
        .split(',')
        .map(str::trim)
        .filter(|kind| !kind.is_empty());
    let arguments: String = arguments.map(descriptor).collect();
    let source = format!(
        "{}->{name}({arguments}){}",
        descriptor(class),
        descriptor(result)
    );
    Some((&line[..line.len() - declaration.len()], source))
}

/// `java.lang.String[]` gives `[Ljava/lang/String;`.
pub fn descriptor(java: &str) -> String {
    let element = java.trim_end_matches("[]");
    let arrays = "[".repeat((java.len() - element.len()) / 2);
    let letter = match element {
        "void" => 'V',
        "boolean" => 'Z',
        "byte" => 'B',
        "short" => 'S',
        "char" => 'C',
        "int" => 'I',
        "long" => 'J',
        "float" => 'F',
        "double" => 'D',
        class => return format!("{arrays}L{};", class.replace('.', "/")),
    };
    format!("{arrays}{letter}")
}

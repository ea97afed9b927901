//! R8's `mapping.txt`, read to turn an app's names back into those of its source.

use crate::formats::text;
use crate::model::Names;
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

/// A mapping says the same names over and over, so it holds each once, by number.
#[derive(Default)]
pub struct Mapping {
    pub id: Option<String>,
    names: Names,
    /// Source descriptors by their descriptors in the app.
    classes: HashMap<u32, u32>,
    /// Sorted by key, once all is read.
    methods: Vec<Method>,
    /// Source methods whose code R8 copied into others.
    inlined: Vec<Declaration>,
}

struct Method {
    /// Its class's descriptor and its name in the app, which overloads share.
    key: (u32, u32),
    source: Declaration,
    /// In the app's names. R8 states it where it differs from the source's.
    signature: Option<u32>,
    /// Its part of `Mapping::inlined`.
    inlined: Range<usize>,
}

/// `void a.B.f(int)` as `a.B`, `void` and `f(int`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Declaration {
    class: u32,
    result: u32,
    call: u32,
}

#[derive(Default)]
struct Parser {
    mapping: Mapping,
    /// The class's name in the source, and its descriptor in the app.
    class: Option<(u32, u32)>,
    /// Lines that share a range of the app's line numbers: inlined methods, then the one they are in.
    stack: Vec<Declaration>,
    range: String,
    key: (u32, u32),
    signature: Option<u32>,
}

impl Parser {
    /// `None` for a line that is no part of a mapping.
    fn line(&mut self, line: &str) -> Option<()> {
        if let Some(comment) = line.strip_prefix('#') {
            return self.comment(comment);
        }
        let (source, renamed) = line.split_once(" -> ")?;
        if let Some(renamed) = renamed.strip_suffix(':') {
            self.close();
            let names = &mut self.mapping.names;
            let [own, in_app] = [source, renamed].map(|name| names.intern(&descriptor(name)));
            self.mapping.classes.insert(in_app, own);
            self.class = Some((names.intern(source), in_app));
            return Some(());
        }
        let (class, in_app) = self.class?;
        if !source.contains('(') {
            self.close();
            return Some(());
        }
        // As `3:5:void a.B.f(int):10:12`.
        let declaration = source.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
        let range = &source[..source.len() - declaration.len()];
        let (result, rest) = declaration.split_once(' ')?;
        let (qualified, _) = rest.split_once(')')?;
        let dot = qualified[..qualified.find('(')?].rfind('.');
        let names = &mut self.mapping.names;
        let declaration = Declaration {
            class: dot.map_or(class, |dot| names.intern(&qualified[..dot])),
            result: names.intern(result),
            call: names.intern(&qualified[dot.map_or(0, |dot| dot + 1)..]),
        };
        let key = (in_app, names.intern(renamed));
        if range.is_empty() || (range, key) != (&self.range, self.key) {
            self.close();
            range.clone_into(&mut self.range);
            self.key = key;
        }
        self.stack.push(declaration);
        Some(())
    }

    fn comment(&mut self, comment: &str) -> Option<()> {
        if let Some(id) = comment.trim().strip_prefix("pg_map_id:") {
            self.mapping.id = Some(id.trim().to_owned());
        } else if comment.contains("com.android.tools.r8.residualsignature") {
            let note: serde_json::Value = serde_json::from_str(comment).ok()?;
            let signature = note["signature"].as_str();
            self.signature = signature.map(|text| self.mapping.names.intern(text));
        }
        Some(())
    }

    fn close(&mut self) {
        let (key, signature) = (self.key, self.signature.take());
        self.range.clear();
        let Some(source) = self.stack.pop() else {
            return;
        };
        let Mapping {
            methods, inlined, ..
        } = &mut self.mapping;
        let start = inlined.len();
        inlined.append(&mut self.stack);
        // A method's lines follow each other.
        let is_same = |last: &&mut Method| {
            (last.key, last.source) == (key, source)
                && (signature.is_none() || signature == last.signature)
        };
        match methods.last_mut().filter(is_same) {
            Some(method) => method.inlined.end = inlined.len(),
            None => methods.push(Method {
                key,
                source,
                signature,
                inlined: start..inlined.len(),
            }),
        }
    }
}

impl Mapping {
    pub fn read(input: impl Read) -> Result<Mapping> {
        let (mut input, mut parser) = (BufReader::new(text::decoded(input)), Parser::default());
        let (mut piece, mut number) = (String::new(), 0);
        while (input.read_line(&mut piece)).context("it is not UTF-8 or UTF-16 text")? > 0 {
            for (_, line) in text::lines(&piece) {
                number += 1;
                let line = line.trim();
                ensure!(
                    line.is_empty() || parser.line(line).is_some(),
                    "line {number} is not part of an R8 mapping, or is cut short"
                );
            }
            piece.clear();
        }
        parser.close();
        let mut mapping = parser.mapping;
        ensure!(
            !mapping.classes.is_empty(),
            "it maps no classes; expected R8's mapping.txt"
        );
        mapping.methods.sort_by_key(|method| method.key);
        Ok(mapping)
    }

    /// The entry for one of the app's methods, and those of the same name that follow it.
    fn entries(&self, target: &str) -> Option<&[Method]> {
        let (class, rest) = target.split_once("->")?;
        let (name, signature) = rest.split_at(rest.find('(')?);
        let key = (self.names.find(class)?, self.names.find(name)?);
        let rest = &self.methods[self.methods.partition_point(|method| method.key < key)..];
        let overloads = &rest[..rest.partition_point(|method| method.key == key)];
        let (stated, in_source) = (self.names.find(signature), self.types(signature));
        let is_stated = |method: &Method| stated.is_some() && method.signature == stated;
        let is_implied = |method: &Method| {
            method.signature.is_none() && self.spell(method.source).ends_with(&in_source)
        };
        let at = overloads.iter().position(is_stated);
        Some(&overloads[at.or_else(|| overloads.iter().position(is_implied))?..])
    }

    /// The source methods whose code is in one of the app's: its own, and those inlined into it.
    pub fn code_in(&self, target: &str) -> Vec<String> {
        let Some(entries @ [first, ..]) = self.entries(target) else {
            return Vec::new();
        };
        let parts = entries.iter().filter(|one| {
            one.source == first.source && [None, first.signature].contains(&one.signature)
        });
        let inlined = parts.flat_map(|one| &self.inlined[one.inlined.clone()]);
        let all = BTreeSet::from_iter(inlined.chain([&first.source]));
        all.into_iter().map(|one| self.spell(*one)).collect()
    }

    /// The source's name for one of the app's classes or methods.
    pub fn source(&self, target: &str) -> String {
        let Some((class, method)) = target.split_once("->") else {
            return self.types(target);
        };
        if let Some([method, ..]) = self.entries(target) {
            return self.spell(method.source);
        }
        let (name, signature) = method.split_at(method.find('(').unwrap_or(method.len()));
        format!("{}->{name}{}", self.types(class), self.types(signature))
    }

    /// Renames the classes in a descriptor or signature.
    fn types(&self, descriptors: &str) -> String {
        let rename = |piece: &str| {
            let (before, class) = piece.split_at(piece.find('L').unwrap_or(0));
            let source = self.names.find(class).and_then(|id| self.classes.get(&id));
            format!("{before}{}", source.map_or(class, |&id| self.names.get(id)))
        };
        descriptors.split_inclusive(';').map(rename).collect()
    }

    /// As `La/B;->f(I)V`.
    fn spell(&self, method: Declaration) -> String {
        let [class, result] =
            [method.class, method.result].map(|id| descriptor(self.names.get(id)));
        let (name, arguments) = (self.names.get(method.call).split_once('(')).unwrap_or_default();
        let arguments = arguments.split(',').map(str::trim);
        let arguments: String =
            (arguments.filter(|kind| !kind.is_empty()).map(descriptor)).collect();
        format!("{class}->{name}({arguments}){result}")
    }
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

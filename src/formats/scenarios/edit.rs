//! What each kind of change adds to a file. It only ever adds, so the rest keeps its bytes.

use super::java;
use crate::model::scenario::Change;
use anyhow::{Context, Result, bail, ensure};
use regex::bytes::Regex;
use std::path::Path;

/// Words that no earlier build has seen, so that no cache has the result.
#[derive(Default)]
pub struct Stamp {
    /// Letters and digits.
    pub scenario: String,
    pub build: u32,
}

/// Text, and the offset that it goes to. Each holds its stamp's `scenario`.
pub type Insertion = (usize, String);

pub fn insertions(
    file: &Path,
    text: &[u8],
    change: Change,
    stamp: &Stamp,
) -> Result<Vec<Insertion>> {
    ensure!(!text.contains(&0), "it is not UTF-8 text");
    let (scenario, id) = (
        &stamp.scenario,
        format!("{}_{}", stamp.scenario, stamp.build),
    );
    let line_end = match memchr::memmem::find(text, b"\r\n") {
        Some(_) => "\r\n",
        None => "\n",
    };
    let at_end = |line: String| (text.len(), format!("{line_end}{line}{line_end}"));
    let extension = file.extension().unwrap_or_default().to_string_lossy();
    let in_java = || java::places(text).context("its first type has no method with a body");
    let one = match (change, &*extension.to_lowercase()) {
        (Change::Abi, "java") => {
            let (places, method) = (in_java()?, format!("public static void {id}() {{}}"));
            let call = (places.first_method, format!("{id}();"));
            return Ok(vec![call, (places.end_of_type, method)]);
        }
        (Change::NonAbi, "java") => {
            let statement = format!("System.out.println(\"{id}\");");
            (in_java()?.first_method, statement)
        }
        (Change::Abi, "kt") => at_end(format!("public fun {id}() {{}}")),
        (Change::NonAbi, "kt") => {
            at_end(format!("private fun {scenario}() {{ println(\"{id}\") }}"))
        }
        (Change::Abi | Change::NonAbi, _) => bail!("it is no .java or .kt file"),
        (Change::Composable, "kt") => at_end(format!(
            "@androidx.compose.runtime.Composable fun C{id}() {{}}"
        )),
        (Change::Composable, _) => bail!("it is no .kt file"),
        (Change::BuildScript, _) => at_end(format!("println(\"{id}\")")),
        (Change::Property, _) => {
            // The blank line ends a last line that asks to be continued.
            at_end(format!("{line_end}gprof.change={id}"))
        }
        (Change::AndroidResource, _) => (
            last_tag(text, "</resources")?,
            format!("<string name=\"{id}\">{id}</string>"),
        ),
        (Change::AndroidResourceValue, _) => (last_tag(text, "</string")?, id),
        (Change::AndroidManifest, _) => (
            last_tag(text, "</manifest")?,
            format!("<!-- {id} --><permission android:name=\"gprof.{scenario}\"/>"),
        ),
        (Change::AndroidLayout, _) => {
            let size = "android:layout_width=\"1dp\" android:layout_height=\"1dp\"";
            let view =
                format!("<View android:id=\"@+id/{id}\" {size} android:visibility=\"gone\"/>");
            (end_of_root_view(text)?, view)
        }
        (Change::Cpp | Change::Header, "c" | "cc" | "cp" | "cpp" | "cxx" | "c++") => {
            at_end(format!("int {id}(void) {{ return {}; }}", stamp.build))
        }
        // A repeated declaration is legal, so it needs no include guard.
        (Change::Cpp | Change::Header, "h" | "hh" | "hp" | "hpp" | "hxx" | "h++" | "tcc") => {
            at_end(format!("int {id}(void);"))
        }
        (Change::Cpp | Change::Header, _) => bail!("it is no C or C++ source or header"),
    };
    Ok(vec![one])
}

pub fn insert(text: &[u8], insertions: &[Insertion]) -> Vec<u8> {
    let (mut edited, mut insertions) = (text.to_vec(), insertions.to_vec());
    insertions.sort_by_key(|(offset, _)| *offset);
    for (offset, added) in insertions.iter().rev() {
        edited.splice(offset..offset, added.bytes());
    }
    edited
}

/// Takes these insertions out, wherever other edits have moved them.
pub fn remove(text: &[u8], added: &[String]) -> Vec<u8> {
    let (mut text, mut added) = (text.to_vec(), added.to_vec());
    // A short one may be part of a longer one.
    added.sort_by_key(String::len);
    for added in added.iter().rev() {
        if let Some(offset) = memchr::memmem::find(&text, added.as_bytes()) {
            text.drain(offset..offset + added.len());
        }
    }
    text
}

/// The closing tags outside comments, without their `>`, and where they start.
fn closing_tags(xml: &[u8]) -> Vec<(usize, &[u8])> {
    let part = Regex::new(r"(?s-u)<!--.*?-->|<!\[CDATA\[.*?\]\]>|</[^\s>]+").expect("is valid");
    let parts = part.find_iter(xml).map(|at| (at.start(), at.as_bytes()));
    parts.filter(|(_, tag)| tag.starts_with(b"</")).collect()
}

fn last_tag(xml: &[u8], name: &str) -> Result<usize> {
    let mut tags = closing_tags(xml).into_iter();
    let found = tags.rfind(|(_, tag)| *tag == name.as_bytes());
    Ok(found.with_context(|| format!("it has no {name}>"))?.0)
}

/// Data binding wraps the root view in `layout`, beside `data`.
fn end_of_root_view(xml: &[u8]) -> Result<usize> {
    let wrappers: [&[u8]; 4] = [b"</layout", b"</data", b"</variable", b"</import"];
    let mut tags = closing_tags(xml).into_iter();
    let found = tags.rfind(|(_, tag)| !wrappers.contains(tag));
    Ok(found.context("its root view has no closing tag")?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(file: &str, text: &[u8], change: Change) -> Result<String> {
        let (scenario, build) = ("s".into(), 7);
        let added = insertions(Path::new(file), text, change, &Stamp { scenario, build })?;
        let result = insert(text, &added);
        let added: Vec<_> = added.into_iter().map(|(_, text)| text).collect();
        assert_eq!(remove(&result, &added), text);
        Ok(String::from_utf8_lossy(&result).into())
    }

    #[test]
    fn each_change_goes_to_its_place_and_comes_out_again() {
        let java = b"class A { /* \xe9 */ void f() {} }";
        let xml = b"<resources><string>a</string><string-array></string-array></resources ><!-- </string></resources> -->";
        let bound = b"<layout><data></data><Frame></Frame></layout>";
        #[rustfmt::skip]
        let cases: [(&str, &[u8], Change, &str); 13] = [
            ("A.java", java, Change::Abi, "f() {s_7();} public static void s_7() {}}"),
            ("A.java", java, Change::NonAbi, "f() {System.out.println(\"s_7\");} }"),
            ("A.kt", b"// a\r\n// b", Change::Abi, "b\r\npublic fun s_7() {}\r\n"),
            ("A.kt", b"", Change::NonAbi, "private fun s() { println(\"s_7\") }"),
            ("A.kt", b"", Change::Composable, "Composable fun Cs_7() {}"),
            ("a.gradle", b"// a", Change::BuildScript, "// a\nprintln(\"s_7\")"),
            ("a.properties", b"a=b\\", Change::Property, "\\\n\ngprof.change=s_7"),
            ("a.xml", xml, Change::AndroidResource, "s_7</string></resources >"),
            ("a.xml", xml, Change::AndroidResourceValue, "<string>as_7</string>"),
            ("a.xml", bound, Change::AndroidLayout, "\"gone\"/></Frame>"),
            ("a.xml", b"<manifest></manifest>", Change::AndroidManifest, "<manifest><!-- s_7 --><permission"),
            ("a.cpp", b"", Change::Cpp, "int s_7(void) { return 7; }"),
            ("a.h", b"#pragma once", Change::Header, "once\nint s_7(void);"),
        ];
        for (file, text, change, expected) in cases {
            let result = edited(file, text, change).unwrap();
            assert!(result.contains(expected), "{change}: {result}");
        }
    }

    #[test]
    fn a_file_with_no_place_for_the_change_is_refused() {
        let leaf = b"<layout><data></data><View/></layout>";
        assert!(edited("a.xml", leaf, Change::AndroidLayout).is_err());
        assert!(edited("A.java", b"interface A { void f(); }", Change::Abi).is_err());
        assert!(edited("A.groovy", b"class A { void f() {} }", Change::Abi).is_err());
        assert!(edited("a.gradle", b"\xff\xfea\0", Change::BuildScript).is_err());
    }
}

//! Just enough of Java's syntax to find where a statement and a method can be added.

use regex::bytes::Regex;
use std::sync::LazyLock;

/// Comments and literals come first, so that nothing in them is taken for code.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"//[^\r\n]*|/\*.*?\*/";
    let literal = r#""""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
    let word = r"@\s*[\w$.\x80-\xff]+|[\w$\x80-\xff]+";
    Regex::new(&format!(r"(?s-u){comment}|{literal}|{word}|[(){{}};=]")).expect("a valid pattern")
});

#[derive(Debug, PartialEq)]
pub struct Places {
    /// Just inside the first method of the first type that has a body.
    pub first_method: usize,
    /// Just before that type's closing brace.
    pub end_of_type: usize,
}

pub fn places(source: &[u8]) -> Option<Places> {
    let (mut braces, mut parentheses) = (0usize, 0usize);
    // The tokens of the declaration being read, without what is in its parentheses.
    let mut header: Vec<&[u8]> = Vec::new();
    let (mut type_name, mut in_constants, mut first_method) = (&b""[..], false, None);
    for found in TOKEN.find_iter(source) {
        match (found.as_bytes(), braces, parentheses) {
            ([b'/', ..], ..) => {}
            (b"(", ..) => {
                parentheses += 1;
                header.extend((parentheses == 1 && braces <= 1).then_some(&b"("[..]));
            }
            (b")", ..) => parentheses = parentheses.checked_sub(1)?,
            (_, _, 1..) => {}
            (b"{", 0, _) => {
                let keyword = type_keyword(&header)?;
                (type_name, in_constants) = (header[keyword + 1], header[keyword] == b"enum");
                braces = 1;
                header.clear();
            }
            (b"{", ..) => {
                if braces == 1 && !in_constants && is_method(&header, type_name) {
                    first_method.get_or_insert(found.end());
                }
                braces += 1;
            }
            (b"}", 1, _) => {
                return Some(Places {
                    first_method: first_method?,
                    end_of_type: found.start(),
                });
            }
            (b"}", ..) => {
                braces = braces.checked_sub(1)?;
                // A field's value goes on to its semicolon.
                if braces == 1 && !header.contains(&&b"="[..]) {
                    header.clear();
                }
            }
            (_, 2.., _) => {}
            (b";", ..) => {
                in_constants = false;
                header.clear();
            }
            (token, ..) => header.push(token),
        }
    }
    None
}

/// `record` is also a fine name for a method, so a keyword is one that a name follows.
fn type_keyword(header: &[&[u8]]) -> Option<usize> {
    header.windows(2).position(|pair| {
        matches!(pair[0], b"class" | b"interface" | b"enum" | b"record") && pair[1] != b"("
    })
}

fn is_method(header: &[&[u8]], type_name: &[u8]) -> bool {
    let names_a_method =
        |pair: &[&[u8]]| pair[1] == b"(" && !pair[0].starts_with(b"@") && pair[0] != type_name;
    !header.contains(&&b"="[..])
        && type_keyword(header).is_none()
        && header.windows(2).any(names_a_method)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const NO_METHODS: [&str; 12] = [
        "// void a() {\n",
        "/* } */",
        "String s = \"void b() { \\\" }\";",
        "String t = \"\"\"\n \" } c() {\n\"\"\";",
        "char c = '{', q = '\\'';",
        "static { run(); }",
        "@Inject A(int x) { super(); }",
        "abstract void d();",
        "Runnable r = new Runnable() { public void run() {} }, o = new Runnable() {};",
        "@Names({\"x\"}) static class B { void e() {} }",
        "record P(int x) { int f() { return x; } }",
        "int[] numbers = { 1, 2 };",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_first_method_is_found_after_any_other_members(
            start in prop::sample::select(&[
                "import a.B; @Of(B.class) public class A<T> extends B {",
                "enum A { X(1) { void g() {} }, Y(2) {};",
                "record A(@Max(3) int x) {",
            ][..]),
            members in prop::collection::vec(prop::sample::select(&NO_METHODS[..]), 0..6),
        ) {
            let head = format!("{start}{}@Get(path = \"/\") <U> int record(U u) throws E {{", members.concat());
            let body = format!("{head} return 1; }} void later() {{}} ");
            let expected = Places { first_method: head.len(), end_of_type: body.len() };
            prop_assert_eq!(places(format!("{body}}} class C {{}}").as_bytes()), Some(expected));
            prop_assert_eq!(places(format!("{start}{}}}", members.concat()).as_bytes()), None);
        }

        #[test]
        fn any_text_gives_braces_or_nothing(text in r#"(class A|f|[(){};="'/*\n]){0,30}"#) {
            if let Some(found) = places(text.as_bytes()) {
                let braces = [found.first_method - 1, found.end_of_type].map(|at| text.as_bytes()[at]);
                prop_assert_eq!(&braces, b"{}");
            }
        }
    }
}

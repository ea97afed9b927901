//! How frames and threads are spelled.

use super::{Code, FrameId, FrameType, Frames, MethodId, Thread};
use std::fmt::Write;

/// The outermost class of a nested one: `Order` of `Order$Line$1`.
pub fn outer_class(class: &str) -> &str {
    class.split_once('$').map_or(class, |(outer, _)| outer)
}

/// The default is async-profiler's plain `java/util/HashMap.put`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FrameStyle {
    /// `HashMap.put`
    pub simple: bool,
    /// `java.util.HashMap.put`
    pub dotted: bool,
    /// `put(Object, Object)`
    pub parameters: bool,
    /// With `parameters`, the descriptor as it was read: `put(Ljava/lang/Object|I)V`
    pub undecoded: bool,
    /// `put:612`
    pub lines: bool,
    /// `put_[j]`
    pub types: bool,
}

impl FrameType {
    /// async-profiler's marks, which flame graph tools colour by.
    pub const SUFFIXES: [(Self, &str); 5] = [
        (Self::Interpreted, "_[0]"),
        (Self::Compiled, "_[j]"),
        (Self::C1Compiled, "_[1]"),
        (Self::Inlined, "_[i]"),
        (Self::Kernel, "_[k]"),
    ];
}

impl Frames {
    pub fn spell(&self, frame: FrameId, style: FrameStyle) -> String {
        let mut text = String::new();
        self.spell_into(&mut text, frame, style);
        text
    }

    pub fn spell_into(&self, text: &mut String, frame: FrameId, style: FrameStyle) {
        let frame = self[frame];
        self.spell_method_into(text, frame.method, style);
        if let Some(line) = frame.line.filter(|_| style.lines) {
            let _ = write!(text, ":{line}");
        }
        if style.types {
            let mut suffixes = FrameType::SUFFIXES.iter();
            let suffix = suffixes.find(|(frame_type, _)| *frame_type == frame.frame_type);
            text.push_str(suffix.map_or("", |(_, suffix)| suffix));
        }
    }

    pub fn spell_method(&self, method: MethodId, style: FrameStyle) -> String {
        let mut text = String::new();
        self.spell_method_into(&mut text, method, style);
        text
    }

    fn spell_method_into(&self, text: &mut String, method: MethodId, style: FrameStyle) {
        let method = self[method];
        let (class, name) = (&self[method.class], &self[method.name]);
        match method.code {
            Code::Object => push_class(text, class, style),
            Code::Java if !class.is_empty() => {
                push_class(text, class, style);
                text.push('.');
            }
            _ => {}
        }
        text.push_str(name);
        if style.parameters && method.code == Code::Java {
            let descriptor = &self[method.descriptor];
            match parameters(descriptor).filter(|_| !style.undecoded) {
                Some(types) => {
                    let types: Vec<_> = types.iter().map(|name| simple_name(name)).collect();
                    let _ = write!(text, "({})", types.join(", "));
                }
                None => text.push_str(descriptor),
            }
        }
    }
}

fn push_class(text: &mut String, class: &str, style: FrameStyle) {
    if style.simple {
        text.push_str(simple_name(class));
    } else if style.dotted {
        let (package, simple) = class.split_at(class.len() - simple_name(class).len());
        text.push_str(&package.replace('/', "."));
        text.push_str(simple);
    } else {
        text.push_str(class);
    }
}

/// A class without its package. A hidden class's `/0x7f…` or `.123` is part of its name.
pub fn simple_name(class: &str) -> &str {
    let starts_name = |at: &usize| !class[*at..].starts_with(|c: char| c.is_ascii_digit());
    let mut starts = class.rmatch_indices(['/', '.']).map(|(at, _)| at + 1);
    &class[starts.find(starts_name).unwrap_or(0)..]
}

/// The parameter types of a method descriptor, as `java/lang/String[]` and `int`.
pub fn parameters(descriptor: &str) -> Option<Vec<String>> {
    let (mut rest, result) = descriptor.strip_prefix('(')?.rsplit_once(')')?;
    take_type(result)?;
    let mut types = Vec::new();
    while !rest.is_empty() {
        let (name, after) = take_type(rest)?;
        types.push(name);
        rest = after;
    }
    Some(types)
}

/// The first type in a descriptor, and what follows it.
pub fn take_type(descriptor: &str) -> Option<(String, &str)> {
    let element = descriptor.trim_start_matches('[');
    let (code, rest) = element.split_at_checked(1)?;
    let (name, rest) = match code {
        // Collapsed files can't hold a semicolon, so async-profiler writes a bar.
        "L" => rest.split_once([';', '|'])?,
        "B" => ("byte", rest),
        "C" => ("char", rest),
        "D" => ("double", rest),
        "F" => ("float", rest),
        "I" => ("int", rest),
        "J" => ("long", rest),
        "S" => ("short", rest),
        "V" => ("void", rest),
        "Z" => ("boolean", rest),
        _ => return None,
    };
    let dimensions = "[]".repeat(descriptor.len() - element.len());
    Some((format!("{name}{dimensions}"), rest))
}

impl Thread {
    /// `[main tid=4021]`, the root frame that async-profiler gives a thread's stacks.
    pub fn frame_name(&self) -> String {
        match (self.name.as_str(), self.os_id.or(self.java_id)) {
            ("", Some(id)) => format!("[tid={id}]"),
            (name, Some(id)) => format!("[{name} tid={id}]"),
            (name, None) => format!("[{name}]"),
        }
    }
}

/// The thread on which a test JVM starts, and runs tests unless their framework has others.
pub const GRADLES_TEST_THREAD: &str = "Test worker";

/// Whether the class, in either spelling, is of a framework that calls tests.
pub fn is_test_runner(class: &str) -> bool {
    let mut parts = class.split(['.', '/']);
    matches!(
        (parts.next(), parts.next()),
        (Some("org"), Some("junit" | "testng" | "spockframework"))
            | (Some("io"), Some("kotest"))
            | (Some("junit"), Some("framework"))
    )
}

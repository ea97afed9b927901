//! Takes a frame's text apart, such that spelling it in full gives the same text.

use crate::model::{Code, Frame, FrameId, FrameType, Frames, Method, Thread};

/// `[main tid=7]` or `[tid=7]`.
pub fn thread(text: &str) -> Option<Thread> {
    let (name, id) = text
        .strip_prefix('[')?
        .strip_suffix(']')?
        .rsplit_once("tid=")?;
    let name = match name {
        "" => name,
        _ => name.strip_suffix(' ')?,
    };
    Some(Thread {
        name: name.into(),
        java_id: None,
        os_id: Some(number(id)?),
    })
}

pub fn frame(frames: &mut Frames, text: &str) -> FrameId {
    let mut suffixes = FrameType::SUFFIXES.iter();
    let typed = suffixes.find_map(|(kind, suffix)| Some((text.strip_suffix(suffix)?, *kind)));
    let (text, frame_type) = typed.unwrap_or((text, FrameType::Unknown));
    let numbered = text.rsplit_once(':').and_then(|(rest, line)| {
        let line = u32::try_from(number(line)?).ok()?;
        Some((java_method(rest)?, Some(line)))
    });
    let (code, (class, name, descriptor), line) = match numbered {
        Some((parts, line)) => (Code::Java, parts, line),
        None => match java_method(text) {
            Some(parts) if frame_type != FrameType::Kernel => (Code::Java, parts, None),
            _ if text.starts_with('[') => (Code::Label, ("", text, ""), None),
            _ if is_class(text) => (Code::Object, (text, "", ""), None),
            _ => (Code::Native, ("", text, ""), None),
        },
    };
    let method = Method {
        class: frames.add_name(class),
        name: frames.add_name(name),
        descriptor: frames.add_name(descriptor),
        code,
        ..Method::default()
    };
    let method = frames.add_method(method);
    frames.add(Frame {
        line,
        frame_type,
        ..Frame::of(method)
    })
}

/// Only digits that print the same again.
fn number(text: &str) -> Option<u64> {
    let plain = text == "0" || text.starts_with(|c| matches!(c, '1'..='9'));
    text.parse().ok().filter(|_| plain)
}

/// The class, name and parameters, unless it looks like a C symbol, a library or a label.
fn java_method(text: &str) -> Option<(&str, &str, &str)> {
    let (qualified, parameters) = text.split_at(text.find('(').unwrap_or(text.len()));
    let (class, name) = qualified.rsplit_once('.')?;
    let not_java = class.is_empty()
        || class.starts_with(['/', '[', '.'])
        || class.contains([' ', ':', '<', '`'])
        || name.is_empty()
        || name.starts_with(|c: char| c.is_ascii_digit())
        || name.ends_with("[]")
        || (matches!(name, "so" | "dylib" | "dll" | "cold") && !class.contains('/'));
    (!not_java).then_some((class, name, parameters))
}

/// `byte[]` or `java/lang/String`, as ends an allocation's stack.
fn is_class(text: &str) -> bool {
    let in_package = text.contains('/') && !text.starts_with('/');
    (text.ends_with("[]") || in_package) && !text.contains([' ', ':'])
}

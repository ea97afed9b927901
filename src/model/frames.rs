//! Interned names, methods and frames.

use super::interner::{Interner, Names};
use std::ops::Index;

id!(
    /// A string in [`Frames`].
    NameId
);
id!(MethodId);
id!(FrameId);

impl NameId {
    pub const EMPTY: Self = Self(0);
}

/// What a frame's name stands for.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Code {
    /// A method of a class.
    #[default]
    Java,
    /// A C, C++ or kernel function or a JVM stub. Its class is its library, where known.
    Native,
    /// The class that was allocated or locked: the leaf of such a sample. It has no method name.
    Object,
    /// Not code: `[truncated]`, `dynamic invocation`.
    Label,
}

/// Whatever the recording lacks is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Method {
    /// As recorded: `java/lang/Thread`, though collapsed files may have dots.
    pub class: NameId,
    pub name: NameId,
    /// `(Ljava/lang/String;I)V`; from a collapsed file, the parameters as written there.
    pub descriptor: NameId,
    /// The class file's access flags.
    pub modifiers: u16,
    /// Left out of Java's own stack traces, as lambda forms are.
    pub hidden: bool,
    pub code: Code,
}

spelled! {
    /// How the code was running.
    #[derive(Default)]
    FrameType {
        #[default]
        Unknown = "unknown",
        Interpreted = "interpreted",
        /// By C2, or by either compiler where the recording doesn't tell them apart.
        Compiled = "compiled",
        C1Compiled = "c1-compiled",
        Inlined = "inlined",
        Native = "native",
        Cpp = "cpp",
        Kernel = "kernel",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub method: MethodId,
    pub line: Option<u32>,
    pub bytecode_index: Option<u16>,
    pub frame_type: FrameType,
}

impl Frame {
    /// The method at no particular place.
    pub fn of(method: MethodId) -> Self {
        Self {
            method,
            line: None,
            bytecode_index: None,
            frame_type: FrameType::Unknown,
        }
    }
}

/// Index it with a [`NameId`], a [`MethodId`] or a [`FrameId`].
#[derive(Clone, Default)]
pub struct Frames {
    names: Names,
    methods: Interner<Method>,
    frames: Interner<Frame>,
    /// Each method's frame without a position, which is the usual kind and so is not hashed.
    plain: Vec<Option<FrameId>>,
}

impl Frames {
    pub fn add_name(&mut self, name: &str) -> NameId {
        NameId(self.names.intern(name))
    }

    pub fn add_method(&mut self, method: Method) -> MethodId {
        MethodId(self.methods.intern(method))
    }

    pub fn add(&mut self, frame: Frame) -> FrameId {
        if frame != Frame::of(frame.method) {
            return FrameId(self.frames.intern(frame));
        }
        self.plain.resize(self.methods.values.len(), None);
        *self.plain[frame.method.index()].get_or_insert_with(|| {
            self.frames.values.push(frame);
            FrameId(self.frames.values.len() as u32 - 1)
        })
    }

    /// A frame that has only a class, which may be empty, and a name.
    pub fn add_named(&mut self, code: Code, class: &str, name: &str) -> FrameId {
        let method = Method {
            class: self.add_name(class),
            name: self.add_name(name),
            code,
            ..Method::default()
        };
        let method = self.add_method(method);
        self.add(Frame::of(method))
    }

    pub fn add_label(&mut self, label: &str) -> FrameId {
        self.add_named(Code::Label, "", label)
    }

    pub fn method_of(&self, frame: FrameId) -> &Method {
        &self[self[frame].method]
    }

    /// Every frame, by rising id.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = FrameId> + use<> {
        (0..self.frames.values.len() as u32).map(FrameId)
    }

    /// Every method, by rising id.
    pub fn method_ids(&self) -> impl ExactSizeIterator<Item = MethodId> + use<> {
        (0..self.methods.values.len() as u32).map(MethodId)
    }

    /// Adds the frames of `other`, and returns the id that each has here.
    pub fn absorb(&mut self, other: &Self) -> Vec<FrameId> {
        let names = (0..other.names.count()).map(NameId);
        let names: Vec<_> = names.map(|name| self.add_name(&other[name])).collect();
        let add_method = |method: &Method| {
            self.add_method(Method {
                class: names[method.class.index()],
                name: names[method.name.index()],
                descriptor: names[method.descriptor.index()],
                ..*method
            })
        };
        let methods: Vec<_> = other.methods.values.iter().map(add_method).collect();
        let add_frame = |frame: &Frame| {
            let method = methods[frame.method.index()];
            self.add(Frame { method, ..*frame })
        };
        other.frames.values.iter().map(add_frame).collect()
    }
}

impl Index<NameId> for Frames {
    type Output = str;

    #[inline]
    fn index(&self, id: NameId) -> &str {
        self.names.get(id.0)
    }
}

impl Index<MethodId> for Frames {
    type Output = Method;

    #[inline]
    fn index(&self, id: MethodId) -> &Method {
        &self.methods.values[id.index()]
    }
}

impl Index<FrameId> for Frames {
    type Output = Frame;

    #[inline]
    fn index(&self, id: FrameId) -> &Frame {
        &self.frames.values[id.index()]
    }
}

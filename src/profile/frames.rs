//! Interned names, methods and frames.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::{BuildHasher, Hash};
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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

/// How the code was running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FrameType {
    #[default]
    Unknown,
    Interpreted,
    /// By C2, or by either compiler where the recording doesn't tell them apart.
    Compiled,
    C1Compiled,
    Inlined,
    Native,
    Cpp,
    Kernel,
}

impl std::fmt::Display for FrameType {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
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

/// Values numbered from 0 in order of first appearance.
#[derive(Clone)]
pub(super) struct Interner<T> {
    pub values: Vec<T>,
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self {
            values: Vec::new(),
            ids: HashTable::new(),
            hasher: RandomState::default(),
        }
    }
}

impl<T: Hash + Eq> Interner<T> {
    pub fn intern(&mut self, value: T) -> u32 {
        let hash = self.hasher.hash_one(&value);
        if let Some(&id) = self.ids.find(hash, |&id| self.values[id as usize] == value) {
            return id;
        }
        let id = self.values.len() as u32;
        self.values.push(value);
        let rehash = |&id: &u32| self.hasher.hash_one(&self.values[id as usize]);
        self.ids.insert_unique(hash, id, rehash);
        id
    }
}

/// Index it with a [`NameId`], a [`MethodId`] or a [`FrameId`].
#[derive(Clone)]
pub struct Frames {
    text: String,
    /// Name `n` is `text[bounds[n]..bounds[n + 1]]`.
    bounds: Vec<usize>,
    /// Each id beside its hash, so that growing the table reads no text.
    name_ids: HashTable<(NameId, u32)>,
    hasher: RandomState,
    methods: Interner<Method>,
    frames: Interner<Frame>,
}

impl Default for Frames {
    fn default() -> Self {
        Self {
            text: String::new(),
            bounds: vec![0, 0],
            name_ids: HashTable::new(),
            hasher: RandomState::default(),
            methods: Interner::default(),
            frames: Interner::default(),
        }
    }
}

impl Frames {
    pub fn add_name(&mut self, name: &str) -> NameId {
        if name.is_empty() {
            return NameId::EMPTY;
        }
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one(name) as u32;
        let same = |&(id, other): &(NameId, u32)| other == hash && &self[id] == name;
        if let Some(&(id, _)) = self.name_ids.find(widen(hash), same) {
            return id;
        }
        let id = NameId(self.bounds.len() as u32 - 1);
        self.text.push_str(name);
        self.bounds.push(self.text.len());
        self.name_ids
            .insert_unique(widen(hash), (id, hash), |entry| widen(entry.1));
        id
    }

    pub fn add_method(&mut self, method: Method) -> MethodId {
        MethodId(self.methods.intern(method))
    }

    pub fn add(&mut self, frame: Frame) -> FrameId {
        FrameId(self.frames.intern(frame))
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
    pub(super) fn absorb(&mut self, other: &Self) -> Vec<FrameId> {
        let names = (0..other.bounds.len() as u32 - 1).map(NameId);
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

    fn index(&self, id: NameId) -> &str {
        &self.text[self.bounds[id.index()]..self.bounds[id.index() + 1]]
    }
}

impl Index<MethodId> for Frames {
    type Output = Method;

    fn index(&self, id: MethodId) -> &Method {
        &self.methods.values[id.index()]
    }
}

impl Index<FrameId> for Frames {
    type Output = Frame;

    fn index(&self, id: FrameId) -> &Frame {
        &self.frames.values[id.index()]
    }
}

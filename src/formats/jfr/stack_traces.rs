//! Resolves a chunk's stack traces, methods and classes into a profile, each once.

use super::chunk::Chunk;
use super::cursor::Cursor;
use super::events::Object;
use super::metadata::{Metadata, Shape, TypeIndex};
use super::pools::Pools;
use super::settings::is_async_profiler;
use crate::formats::reading::MAX_STACK_DEPTH;
use crate::profile::naming::take_type;
use crate::profile::{Code, Frame, FrameId, FrameType, Frames, Method, NameId, Profile, StackId};
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;

/// No field that matters comes later in its type. The number at this position stays 0.
const ABSENT: usize = 8;

/// The types behind a stack trace, and the positions of their fields.
struct Layout {
    trace: TypeIndex,
    truncated: usize,
    frames: usize,
    frame_fields: usize,
    /// Method, line, bytecode index and type.
    frame: [usize; 4],
    frame_type: TypeIndex,
    method: TypeIndex,
    /// Class, name, descriptor, modifiers and hidden.
    method_fields: [usize; 5],
    class: TypeIndex,
    class_name: usize,
    symbol: TypeIndex,
}

impl Layout {
    fn new(metadata: &Metadata, trace: TypeIndex) -> Option<Self> {
        let types = &metadata.types;
        let pool = |of: TypeIndex, name| Some(types[of].field(name).filter(|f| f.pooled)?.of);
        let position = |of: TypeIndex, name| types[of].position(name).unwrap_or(ABSENT).min(ABSENT);
        let frames = types[trace]
            .field("frames")
            .filter(|f| f.array && !f.pooled)?;
        let (frame, fields) = (frames.of, &types[frames.of].fields);
        let method = pool(frame, "method")?;
        let (class, symbol) = (pool(method, "type")?, pool(method, "name")?);
        let usual = fields.len() <= ABSENT
            && fields.iter().all(|field| metadata.is_varint(field))
            && types[types[symbol].fields.first()?.of].shape == Shape::String;
        usual.then_some(Self {
            trace,
            truncated: position(trace, "truncated"),
            frames: types[trace].position("frames")?,
            frame_fields: fields.len(),
            frame: ["method", "lineNumber", "bytecodeIndex", "type"].map(|f| position(frame, f)),
            frame_type: pool(frame, "type")?,
            method,
            method_fields: ["type", "name", "descriptor", "modifiers", "hidden"]
                .map(|name| position(method, name)),
            class,
            class_name: position(class, "name"),
            symbol,
        })
    }
}

pub struct StackTraces<'a>(Option<Resolver<'a>>);

impl<'a> StackTraces<'a> {
    /// `of` is the type of stack traces, if the chunk has one.
    pub fn new(
        pools: &'a Pools<'a>,
        chunk: &Chunk,
        of: Option<TypeIndex>,
        positions: bool,
    ) -> Result<Self> {
        let Some(of) = of else { return Ok(Self(None)) };
        let layout = Layout::new(pools.metadata, of).context("its stacks have an unknown form")?;
        let sized = |of| pools.count(of);
        Ok(Self(Some(Resolver {
            pools,
            positions,
            native_is_c: is_async_profiler(chunk),
            symbols: map_for(sized(layout.symbol)),
            classes: map_for(sized(layout.class)),
            methods: map_for(sized(layout.method)),
            frame_types: HashMap::default(),
            placed: HashMap::default(),
            objects: HashMap::default(),
            leaf_first: Vec::new(),
            layout,
        })))
    }

    /// The root for a stack trace that the chunk lacks.
    pub fn stack(&mut self, profile: &mut Profile, id: u64) -> Result<StackId> {
        match &mut self.0 {
            Some(resolver) => resolver.stack(profile, id),
            None => Ok(StackId::ROOT),
        }
    }

    /// The frame that stands for an allocated or locked object of this class.
    pub fn object_frame(&mut self, profile: &mut Profile, class: u64) -> Option<FrameId> {
        self.0.as_mut()?.object_frame(&mut profile.frames, class)
    }
}

fn map_for<V>(capacity: usize) -> HashMap<u64, V> {
    HashMap::with_capacity_and_hasher(capacity, Default::default())
}

struct Resolver<'a> {
    pools: &'a Pools<'a>,
    layout: Layout,
    positions: bool,
    /// To the JDK a native frame is a Java method; to async-profiler it is a C function.
    native_is_c: bool,
    symbols: HashMap<u64, NameId>,
    classes: HashMap<u64, NameId>,
    /// Each method as a frame without a position.
    methods: HashMap<u64, FrameId>,
    frame_types: HashMap<u64, FrameType>,
    placed: HashMap<[u64; 4], FrameId>,
    objects: HashMap<u64, Option<FrameId>>,
    leaf_first: Vec<FrameId>,
}

impl Resolver<'_> {
    fn stack(&mut self, profile: &mut Profile, id: u64) -> Result<StackId> {
        let Some(mut cursor) = self.pools.get(self.layout.trace, id) else {
            return Ok(StackId::ROOT);
        };
        let trace = &self.pools.metadata.types[self.layout.trace];
        let mut truncated = false;
        if self.layout.truncated < ABSENT {
            let mut flag = cursor;
            trace.seek(&mut flag, self.layout.truncated)?;
            truncated = flag.byte() != 0;
        }
        trace.seek(&mut cursor, self.layout.frames)?;
        let depth = cursor.length()?;
        ensure!(
            depth <= MAX_STACK_DEPTH,
            "a stack has more than the limit of {MAX_STACK_DEPTH} frames"
        );
        self.leaf_first.clear();
        for _ in 0..depth {
            let frame = self.frame(&mut profile.frames, &mut cursor);
            self.leaf_first.push(frame);
        }
        if truncated {
            self.leaf_first
                .push(profile.frames.add_label("[truncated]"));
        }
        let root_first = self.leaf_first.iter().rev();
        Ok(root_first.fold(StackId::ROOT, |stack, &frame| {
            profile.stacks.push(stack, frame)
        }))
    }

    #[inline]
    fn frame(&mut self, frames: &mut Frames, cursor: &mut Cursor) -> FrameId {
        let mut numbers = [0; ABSENT + 1];
        for number in &mut numbers[..self.layout.frame_fields] {
            *number = cursor.varint();
        }
        let key = self.layout.frame.map(|position| numbers[position]);
        let [method, line, bytecode_index, frame_type] = key;
        if !self.positions {
            return self.method(frames, method, frame_type);
        }
        if let Some(&known) = self.placed.get(&key) {
            return known;
        }
        let plain = self.method(frames, method, frame_type);
        let is_java = frames.method_of(plain).code == Code::Java;
        let frame = frames.add(Frame {
            method: frames[plain].method,
            line: (line as i32 > 0).then_some(line as u32),
            bytecode_index: u16::try_from(bytecode_index as i32)
                .ok()
                .filter(|_| is_java),
            frame_type: self.frame_type(frame_type),
        });
        self.placed.insert(key, frame);
        frame
    }

    #[inline]
    fn method(&mut self, frames: &mut Frames, id: u64, frame_type: u64) -> FrameId {
        match self.methods.get(&id) {
            Some(&known) => known,
            None => self.new_method(frames, id, frame_type),
        }
    }

    fn new_method(&mut self, frames: &mut Frames, id: u64, frame_type: u64) -> FrameId {
        let frame = match self.numbers(self.layout.method, id) {
            Some(numbers) => {
                let fields = self.layout.method_fields.map(|position| numbers[position]);
                let [class, name, descriptor, modifiers, hidden] = fields;
                let class = self.class(frames, class);
                let is_c = match self.frame_type(frame_type) {
                    FrameType::Cpp | FrameType::Kernel => true,
                    FrameType::Native => self.native_is_c,
                    _ => self.native_is_c && class == NameId::EMPTY,
                };
                let method = Method {
                    class,
                    name: match self.symbol(frames, name) {
                        NameId::EMPTY => frames.add_name("[unknown]"),
                        name => name,
                    },
                    descriptor: match is_c {
                        true => NameId::EMPTY,
                        false => self.symbol(frames, descriptor),
                    },
                    modifiers: modifiers as u16,
                    hidden: hidden != 0,
                    code: if is_c { Code::Native } else { Code::Java },
                };
                let method = frames.add_method(method);
                frames.add(Frame::of(method))
            }
            None => frames.add_label("[unknown]"),
        };
        self.methods.insert(id, frame);
        frame
    }

    fn object_frame(&mut self, frames: &mut Frames, class: u64) -> Option<FrameId> {
        if let Some(&known) = self.objects.get(&class) {
            return known;
        }
        let name = self.class(frames, class);
        let array = take_type(&frames[name]).filter(|_| frames[name].starts_with('['));
        let name = array.map_or_else(|| frames[name].to_owned(), |(name, _)| name);
        let frame = (!name.is_empty()).then(|| frames.add_named(Code::Object, &name, ""));
        self.objects.insert(class, frame);
        frame
    }

    fn class(&mut self, frames: &mut Frames, id: u64) -> NameId {
        if let Some(&known) = self.classes.get(&id) {
            return known;
        }
        let name = match self.numbers(self.layout.class, id) {
            Some(numbers) => self.symbol(frames, numbers[self.layout.class_name]),
            None => NameId::EMPTY,
        };
        self.classes.insert(id, name);
        name
    }

    fn symbol(&mut self, frames: &mut Frames, id: u64) -> NameId {
        *self.symbols.entry(id).or_insert_with(|| {
            let at = self.pools.get(self.layout.symbol, id);
            frames.add_name(&at.and_then(|at| self.pools.string(at)).unwrap_or_default())
        })
    }

    fn frame_type(&mut self, id: u64) -> FrameType {
        *self.frame_types.entry(id).or_insert_with(|| {
            let constant = Object::constant(self.pools, self.layout.frame_type, id);
            match constant.and_then(|c| c.text("description")).as_deref() {
                Some("Interpreted") => FrameType::Interpreted,
                Some("JIT compiled") => FrameType::Compiled,
                Some("C1 compiled") => FrameType::C1Compiled,
                Some("Inlined") => FrameType::Inlined,
                Some("Native") => FrameType::Native,
                Some("C++") => FrameType::Cpp,
                Some("Kernel") => FrameType::Kernel,
                _ => FrameType::Unknown,
            }
        })
    }

    fn numbers(&self, of: TypeIndex, id: u64) -> Option<[u64; ABSENT + 1]> {
        let (mut cursor, mut numbers) = (self.pools.get(of, id)?, [0; ABSENT + 1]);
        let of = &self.pools.metadata.types[of];
        of.read_numbers(&mut cursor, &mut numbers[..ABSENT]).ok()?;
        Some(numbers)
    }
}

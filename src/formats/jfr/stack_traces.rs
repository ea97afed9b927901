//! Resolves a chunk's stack traces, methods and classes into a profile, each once.

use super::chunk::Chunk;
use super::cursor::Cursor;
use super::events::Object;
use super::metadata::{Metadata, Shape, TypeIndex};
use super::pools::Pools;
use super::settings::is_async_profiler;
use crate::formats::reading::MAX_STACK_DEPTH;
use crate::model::naming::take_type;
use crate::model::{Code, Frame, FrameId, FrameType, Frames, Method, NameId, Profile, StackId};
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::hash::BuildHasher;

/// No field that matters comes later in its type. The number at this position stays 0.
const ABSENT: usize = 8;
/// The outer part of a stack is cached every so many frames, up to a depth that limits hashing.
const PART_STEP: usize = 16;
const DEEPEST_PART: usize = 1024;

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
        let size = |of| pools.of(of).constants.len();
        Ok(Self(Some(Resolver {
            pools,
            positions,
            native_is_c: is_async_profiler(chunk),
            symbols: vec![None; size(layout.symbol)],
            classes: vec![None; size(layout.class)],
            methods: vec![None; size(layout.method)],
            hasher: RandomState::default(),
            outer_parts: HashTable::new(),
            new_parts: Vec::new(),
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

struct Resolver<'a> {
    pools: &'a Pools<'a>,
    layout: Layout,
    positions: bool,
    /// To the JDK a native frame is a Java method; to async-profiler it is a C function.
    native_is_c: bool,
    /// What each constant became, by its place in its pool.
    symbols: Vec<Option<NameId>>,
    classes: Vec<Option<NameId>>,
    /// Each method as a frame without a position.
    methods: Vec<Option<FrameId>>,
    /// The stored bytes of stacks' outer ends. Most frames are in one that was seen before, and
    /// needn't be decoded.
    /// Each is beside its hash, which is long work and so is made once.
    outer_parts: HashTable<(u64, &'a [u8], StackId)>,
    new_parts: Vec<(u64, &'a [u8])>,
    hasher: RandomState,
    frame_types: HashMap<u64, FrameType>,
    placed: HashMap<[u64; 4], FrameId>,
    objects: HashMap<u64, Option<FrameId>>,
    leaf_first: Vec<FrameId>,
}

impl Resolver<'_> {
    fn stack(&mut self, profile: &mut Profile, id: u64) -> Result<StackId> {
        let pool = self.pools.of(self.layout.trace);
        let Some(position) = pool.position(id) else {
            return Ok(StackId::ROOT);
        };
        let mut cursor = self.pools.at(self.layout.trace, position);
        let stored = &self.pools.bytes[..pool.constants[position].end as usize];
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
        let mut stack = StackId::ROOT;
        if truncated {
            stack = profile
                .stacks
                .push(stack, profile.frames.add_label("[truncated]"));
        }
        let is_part = |depth| !truncated && depth % PART_STEP == 0 && depth <= DEEPEST_PART;
        let mut left = depth;
        while left > 0 {
            if is_part(left) {
                let part = &stored[cursor.at..];
                let hash = self.hasher.hash_one(part);
                if let Some(&(.., known)) = self
                    .outer_parts
                    .find(hash, |one| (one.0, one.1) == (hash, part))
                {
                    stack = known;
                    break;
                }
                self.new_parts.push((hash, part));
            }
            let frame = self.frame(&mut profile.frames, &mut cursor);
            self.leaf_first.push(frame);
            left -= 1;
        }
        for (frame, depth) in self.leaf_first.drain(..).rev().zip(left + 1..) {
            stack = profile.stacks.push(stack, frame);
            if is_part(depth)
                && let Some((hash, part)) = self.new_parts.pop()
            {
                (self.outer_parts).insert_unique(hash, (hash, part, stack), |one| one.0);
            }
        }
        Ok(stack)
    }

    #[inline]
    fn frame(&mut self, frames: &mut Frames, cursor: &mut Cursor) -> FrameId {
        let mut numbers = [0; ABSENT + 1];
        for number in &mut numbers[..self.layout.frame_fields] {
            *number = cursor.varint();
        }
        let [method, line, bytecode_index, frame_type] = self.layout.frame;
        match self.positions {
            true => {
                let key = [
                    numbers[method],
                    numbers[line],
                    numbers[bytecode_index],
                    numbers[frame_type],
                ];
                self.placed_frame(frames, key)
            }
            false => self.method(frames, numbers[method], numbers[frame_type]),
        }
    }

    fn placed_frame(&mut self, frames: &mut Frames, key: [u64; 4]) -> FrameId {
        if let Some(&known) = self.placed.get(&key) {
            return known;
        }
        let [method, line, bytecode_index, frame_type] = key;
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
        let Some(position) = self.pools.of(self.layout.method).position(id) else {
            return frames.add_label("[unknown]");
        };
        self.methods[position].unwrap_or_else(|| self.new_method(frames, position, frame_type))
    }

    #[inline(never)]
    fn new_method(&mut self, frames: &mut Frames, position: usize, frame_type: u64) -> FrameId {
        let numbers = self.numbers(self.layout.method, position);
        let [class, name, descriptor, modifiers, hidden] = self.layout.method_fields;
        let class = self.class(frames, numbers[class]);
        let is_c = match self.frame_type(frame_type) {
            FrameType::Cpp | FrameType::Kernel => true,
            FrameType::Native => self.native_is_c,
            _ => self.native_is_c && class == NameId::EMPTY,
        };
        let method = Method {
            class,
            name: match self.symbol(frames, numbers[name]) {
                NameId::EMPTY => frames.add_name("[unknown]"),
                name => name,
            },
            descriptor: match self.positions && !is_c {
                true => self.symbol(frames, numbers[descriptor]),
                false => NameId::EMPTY,
            },
            modifiers: numbers[modifiers] as u16,
            hidden: numbers[hidden] != 0,
            code: if is_c { Code::Native } else { Code::Java },
        };
        let method = frames.add_method(method);
        *self.methods[position].insert(frames.add(Frame::of(method)))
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
        let Some(position) = self.pools.of(self.layout.class).position(id) else {
            return NameId::EMPTY;
        };
        self.classes[position].unwrap_or_else(|| {
            let symbol = self.numbers(self.layout.class, position)[self.layout.class_name];
            let name = self.symbol(frames, symbol);
            *self.classes[position].insert(name)
        })
    }

    fn symbol(&mut self, frames: &mut Frames, id: u64) -> NameId {
        let Some(position) = self.pools.of(self.layout.symbol).position(id) else {
            return NameId::EMPTY;
        };
        *self.symbols[position].get_or_insert_with(|| {
            let text = self
                .pools
                .string(self.pools.at(self.layout.symbol, position));
            // A library's name is padded where gprof took its folder out.
            frames.add_name(text.unwrap_or_default().trim_end_matches(' '))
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

    fn numbers(&self, of: TypeIndex, position: usize) -> [u64; ABSENT + 1] {
        let (mut cursor, mut numbers) = (self.pools.at(of, position), [0; ABSENT + 1]);
        // It can't fail: indexing the pool has stepped over these same bytes.
        let _ = self.pools.metadata.types[of].read_numbers(&mut cursor, &mut numbers[..ABSENT]);
        numbers
    }
}

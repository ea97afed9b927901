//! Any event, read by field name.

use super::chunk::{self, Chunks};
use super::cursor::Cursor;
use super::metadata::{Clock, Field, Shape, Type, TypeIndex};
use super::pools::Pools;
use crate::formats::{Warning, unpack};
use anyhow::{Context, Result, ensure};
use std::borrow::Cow;
use std::path::Path;

/// Calls `visit` with each event of the named types, such as `jdk.GarbageCollection`, in the
/// order of the file, which is not that of time.
pub fn visit_events(
    path: &Path,
    names: &[&str],
    mut visit: impl FnMut(Object),
) -> Result<Vec<Warning>> {
    unpack::open(path, |input| visit_stream(input, names, &mut visit))
        .with_context(|| format!("can't read {}", unpack::name(path)))
}

pub(super) fn visit_stream(
    input: unpack::Input,
    names: &[&str],
    visit: &mut dyn FnMut(Object),
) -> Result<Vec<Warning>> {
    let (start, mut input) = unpack::peek(input)?;
    ensure!(start == chunk::MAGIC, "it is not a JFR recording");
    let (mut chunks, mut bytes) = (Chunks::new(&mut input), Vec::new());
    while let Some(chunk) = chunks.next(&mut bytes)? {
        let wanted = names.iter().filter_map(|name| chunk.metadata.named(name));
        let wanted: Vec<_> = wanted.collect();
        // Gathered first, so that a damaged chunk gives no events rather than some.
        let mut found = Vec::new();
        let mut visit_chunk = || {
            chunk::for_each_event(&bytes, |event| {
                let of = wanted.iter().find(|of| of.id == event.type_id);
                found.extend(of.map(|of| (*of, event.fields)));
                Ok(())
            })?;
            if !found.is_empty() {
                let pools = &Pools::index(&bytes, &chunk)?;
                found
                    .iter()
                    .for_each(|&(of, at)| visit(Object { pools, of, at }));
            }
            Ok(())
        };
        if let Err(cause) = visit_chunk() {
            chunks.warnings.push(chunk::damaged(chunk.offset, cause));
        }
    }
    chunks.finish()
}

/// An event, or a structure that it holds or refers to. Accessors give `None` for a field that
/// is absent, null or of another type.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub(super) pools: &'a Pools<'a>,
    pub(super) of: &'a Type,
    pub(super) at: Cursor<'a>,
}

pub enum Value<'a> {
    Bool(bool),
    Int(i64),
    Text(Cow<'a, str>),
    Object(Object<'a>),
}

impl<'a> Object<'a> {
    pub fn type_name(&self) -> &'a str {
        &self.of.name
    }

    /// The value of a field that is not an array, with pool references resolved.
    pub fn get(&self, name: &str) -> Option<Value<'a>> {
        let (field, at) = self.find(name)?;
        self.value(field, at)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        match self.get(name)? {
            Value::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn bool(&self, name: &str) -> Option<bool> {
        match self.get(name)? {
            Value::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn object(&self, name: &str) -> Option<Object<'a>> {
        match self.get(name)? {
            Value::Object(value) => Some(value),
            _ => None,
        }
    }

    /// A string, or a constant that wraps one, as a symbol or a collector's name does.
    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        match self.get(name)? {
            Value::Text(text) => Some(text),
            Value::Object(wrapper) => {
                match wrapper.value(wrapper.of.fields.first()?, wrapper.at)? {
                    Value::Text(text) => Some(text),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// A span of time such as `duration`, from whichever unit the recording has it in.
    pub fn nanos(&self, name: &str) -> Option<i64> {
        let value = self.int(name)?;
        match self.of.field(name)?.clock? {
            Clock::Ticks => Some(self.pools.header.nanos(value)),
            Clock::Nanos(each) => Some(value.saturating_mul(each)),
            Clock::EpochMillis => None,
        }
    }

    /// A point in time such as `startTime`, since the Unix epoch.
    pub fn epoch_ns(&self, name: &str) -> Option<i64> {
        let value = self.int(name)?;
        match self.of.field(name)?.clock? {
            Clock::Ticks => Some(self.pools.header.epoch_ns(value)),
            Clock::EpochMillis => Some(value.saturating_mul(1_000_000)),
            Clock::Nanos(_) => None,
        }
    }

    fn find(&self, name: &str) -> Option<(&'a Field, Cursor<'a>)> {
        let (position, mut at) = (self.of.position(name)?, self.at);
        self.of.seek(&mut at, position).ok()?;
        Some((&self.of.fields[position], at))
    }

    fn value(&self, field: &Field, mut at: Cursor<'a>) -> Option<Value<'a>> {
        if field.array {
            return None;
        }
        if field.pooled {
            at = self.pools.get(field.of, at.varint())?;
        }
        let (pools, of) = (self.pools, &self.pools.metadata.types[field.of]);
        let value = match of.shape {
            Shape::Boolean => Value::Bool(at.byte() != 0),
            Shape::Byte => Value::Int((at.byte() as i8).into()),
            Shape::Integer(bits) => Value::Int((at.varint() as i64) << (64 - bits) >> (64 - bits)),
            Shape::Float | Shape::Double => return None,
            Shape::String => Value::Text(pools.string(at)?),
            Shape::Struct => Value::Object(Object { pools, of, at }),
        };
        at.check().ok().map(|()| value)
    }

    pub(super) fn constant(pools: &'a Pools<'a>, of: TypeIndex, id: u64) -> Option<Self> {
        let (at, of) = (pools.get(of, id)?, &pools.metadata.types[of]);
        Some(Self { pools, of, at })
    }
}

//! The types that a chunk declares, and how to step over their values.

use super::cursor::Cursor;
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use std::borrow::Cow;

const MAX_NESTING: usize = 16;
/// Fields of all types once nested ones are spelled out. The JDK has about 1,500.
const MAX_FIELDS: usize = 1 << 20;

/// The position of a type in [`Metadata::types`].
pub type TypeIndex = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Boolean,
    Byte,
    /// A varint that holds this many bits.
    Integer(u32),
    Float,
    Double,
    String,
    Struct,
}

/// What an integer field counts, if it is a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Ticks,
    Nanos(i64),
    EpochMillis,
}

pub struct Field {
    pub name: String,
    pub of: TypeIndex,
    pub pooled: bool,
    pub array: bool,
    pub clock: Option<Clock>,
    steps: Vec<Step>,
}

pub struct Type {
    pub id: u64,
    pub name: String,
    pub shape: Shape,
    pub fields: Vec<Field>,
    steps: Vec<Step>,
}

/// Part of a value's layout. Each takes at least one byte.
enum Step {
    Varints(usize),
    Bytes(usize),
    String,
    Array(Vec<Step>),
}

pub struct Metadata {
    pub types: Vec<Type>,
    by_id: HashMap<u64, TypeIndex>,
}

impl Metadata {
    pub fn parse(mut cursor: Cursor) -> Result<Self> {
        cursor.skip_varints(3);
        let mut strings = Vec::new();
        for _ in 0..cursor.length()? {
            ensure!(strings.len() < MAX_FIELDS, "its metadata is too large");
            strings.push(cursor.text()?);
        }
        let mut parser = Parser {
            cursor,
            decoded: vec![None; strings.len()],
            strings,
            types: Vec::new(),
            elements: 0,
        };
        parser.element(0)?;
        parser.cursor.check()?;
        let mut types = parser.types;
        let by_id: HashMap<_, _> = types.iter().map(|t| t.id).zip(0..).collect();
        for field in types.iter_mut().flat_map(|t| &mut t.fields) {
            let of = by_id.get(&(field.of as u64));
            field.of = *of.context("a field has an undeclared type")?;
        }
        let mut budget = MAX_FIELDS;
        for index in 0..types.len() {
            let mut steps = Vec::new();
            lay_out(&types, index, &mut steps, 0, &mut budget)?;
            types[index].steps = steps;
            for field in 0..types[index].fields.len() {
                let mut steps = Vec::new();
                lay_out_field(
                    &types,
                    &types[index].fields[field],
                    &mut steps,
                    0,
                    &mut budget,
                )?;
                types[index].fields[field].steps = steps;
            }
        }
        Ok(Self { types, by_id })
    }

    pub fn index_of(&self, id: u64) -> Option<TypeIndex> {
        self.by_id.get(&id).copied()
    }

    pub fn named(&self, name: &str) -> Option<&Type> {
        self.types.iter().find(|t| t.name == name)
    }

    /// Whether the field is stored as one varint.
    pub fn is_varint(&self, field: &Field) -> bool {
        !field.array && (field.pooled || matches!(self.types[field.of].shape, Shape::Integer(_)))
    }
}

impl Type {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    #[inline]
    pub fn skip(&self, cursor: &mut Cursor) -> Result<()> {
        skip(&self.steps, cursor)
    }

    /// Moves from the start of a value to its field at this position.
    #[inline]
    pub fn seek(&self, cursor: &mut Cursor, position: usize) -> Result<()> {
        let mut before = self.fields[..position].iter();
        before.try_for_each(|field| field.skip(cursor))
    }

    /// Reads a value's first fields: integers, flags and pool ids as they are, the rest as 0.
    #[inline]
    pub fn read_numbers(&self, cursor: &mut Cursor, numbers: &mut [u64]) -> Result<()> {
        for (field, number) in self.fields.iter().zip(numbers) {
            *number = match field.steps[..] {
                [Step::Varints(1)] => cursor.varint(),
                [Step::Bytes(1)] => cursor.byte().into(),
                _ => field.skip(cursor).map(|()| 0)?,
            };
        }
        cursor.check()
    }
}

impl Field {
    #[inline]
    pub fn skip(&self, cursor: &mut Cursor) -> Result<()> {
        skip(&self.steps, cursor)
    }
}

fn skip(steps: &[Step], cursor: &mut Cursor) -> Result<()> {
    for step in steps {
        match step {
            Step::Varints(count) => cursor.skip_varints(*count),
            Step::Bytes(count) => cursor.at += count,
            Step::String => _ = cursor.text()?,
            Step::Array(item) => match (cursor.length()?, &item[..]) {
                (_, []) => {}
                (length, [Step::Varints(count)]) => cursor.skip_varints(length * count),
                (length, _) => (0..length).try_for_each(|_| skip(item, cursor))?,
            },
        }
    }
    cursor.check()
}

fn lay_out(
    types: &[Type],
    index: TypeIndex,
    steps: &mut Vec<Step>,
    depth: usize,
    budget: &mut usize,
) -> Result<()> {
    ensure!(depth < MAX_NESTING, "its types are nested too deeply");
    match types[index].shape {
        Shape::Boolean | Shape::Byte => steps.push(Step::Bytes(1)),
        Shape::Integer(_) => push_varint(steps),
        Shape::Float => steps.push(Step::Bytes(4)),
        Shape::Double => steps.push(Step::Bytes(8)),
        Shape::String => steps.push(Step::String),
        Shape::Struct => {
            for field in &types[index].fields {
                lay_out_field(types, field, steps, depth, budget)?;
            }
        }
    }
    Ok(())
}

fn lay_out_field(
    types: &[Type],
    field: &Field,
    steps: &mut Vec<Step>,
    depth: usize,
    budget: &mut usize,
) -> Result<()> {
    *budget = budget.checked_sub(1).context("its types are too large")?;
    let mut item = Vec::new();
    let target = if field.array { &mut item } else { &mut *steps };
    match field.pooled {
        true => push_varint(target),
        false => lay_out(types, field.of, target, depth + 1, budget)?,
    }
    if field.array {
        steps.push(Step::Array(item));
    }
    Ok(())
}

fn push_varint(steps: &mut Vec<Step>) {
    match steps.last_mut() {
        Some(Step::Varints(count)) => *count += 1,
        _ => steps.push(Step::Varints(1)),
    }
}

/// Walks the metadata's tree of elements, which is XML in all but spelling.
struct Parser<'a> {
    cursor: Cursor<'a>,
    strings: Vec<super::cursor::Text<'a>>,
    /// Most strings are descriptions, which are never decoded.
    decoded: Vec<Option<Cow<'a, str>>>,
    types: Vec<Type>,
    elements: usize,
}

impl Parser<'_> {
    fn string(&mut self, index: usize) -> Result<&str> {
        let text = self.strings.get(index);
        let text = text.context("its metadata names a missing string")?;
        let decoded = self.decoded[index].get_or_insert_with(|| text.decode().unwrap_or_default());
        // Nothing that is used is this long, and many elements could each copy it.
        Ok(if decoded.len() > 1024 { "" } else { decoded })
    }

    fn element(&mut self, depth: usize) -> Result<()> {
        self.elements += 1;
        ensure!(
            depth < MAX_NESTING && self.elements < MAX_FIELDS,
            "its metadata is too large"
        );
        let tag = self.cursor.varint() as usize;
        let (mut name, mut id, mut class, mut value) = (None, None, None, None);
        let (mut pooled, mut array) = (false, false);
        for _ in 0..self.cursor.length()? {
            let (key, text) = (self.cursor.varint() as usize, self.cursor.varint() as usize);
            match self.string(key)? {
                "name" => name = Some(text),
                "id" => id = Some(text),
                "class" => class = Some(text),
                "value" => value = Some(text),
                "constantPool" => pooled = self.string(text)? == "true",
                "dimension" => array = self.string(text)? != "0",
                _ => {}
            }
        }
        match (self.string(tag)?, name, id, class) {
            ("class", Some(name), Some(id), _) => self.add_type(name, id)?,
            ("field", Some(name), _, Some(class)) => {
                let field = Field {
                    name: self.string(name)?.into(),
                    // The type's id for now: it may be declared later.
                    of: self.string(class)?.parse().context("a bad type id")?,
                    pooled,
                    array,
                    clock: None,
                    steps: Vec::new(),
                };
                let owner = self.types.last_mut().context("a field has no type")?;
                owner.fields.push(field);
            }
            // Under root, metadata, class and field.
            ("annotation", ..) if depth == 4 => self.annotate(value)?,
            _ => {}
        }
        (0..self.cursor.length()?).try_for_each(|_| self.element(depth + 1))
    }

    fn add_type(&mut self, name: usize, id: usize) -> Result<()> {
        let id = self.string(id)?.parse().context("a bad type id")?;
        let name = self.string(name)?;
        // Format 1.0 has the same events under this prefix.
        let name = name.strip_prefix("com.oracle.").unwrap_or(name).to_owned();
        let shape = match name.as_str() {
            "boolean" => Shape::Boolean,
            "byte" => Shape::Byte,
            "short" => Shape::Integer(16),
            "char" | "int" => Shape::Integer(32),
            "long" => Shape::Integer(64),
            "float" => Shape::Float,
            "double" => Shape::Double,
            "java.lang.String" => Shape::String,
            _ => Shape::Struct,
        };
        self.types.push(Type {
            id,
            name,
            shape,
            fields: Vec::new(),
            steps: Vec::new(),
        });
        Ok(())
    }

    /// Notes the unit of the last field. Only `Timespan` and `Timestamp` have these values.
    fn annotate(&mut self, value: Option<usize>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        let clock = match self.string(value)? {
            "TICKS" => Clock::Ticks,
            "NANOSECONDS" => Clock::Nanos(1),
            "MICROSECONDS" => Clock::Nanos(1_000),
            "MILLISECONDS" => Clock::Nanos(1_000_000),
            "SECONDS" => Clock::Nanos(1_000_000_000),
            "MILLISECONDS_SINCE_EPOCH" => Clock::EpochMillis,
            _ => return Ok(()),
        };
        if let Some(field) = self.types.last_mut().and_then(|t| t.fields.last_mut()) {
            field.clock = Some(clock);
        }
        Ok(())
    }
}

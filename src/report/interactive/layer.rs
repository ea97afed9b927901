//! The samples of one kind, as the page reads them.

use crate::model::{Kind, Unit};
use serde::Serialize;

/// One kind of sample, a column for each property.
#[derive(Default, Serialize)]
pub struct Layer {
    pub id: &'static str,
    pub name: &'static str,
    pub unit: &'static str,
    pub stack: Vec<u32>,
    pub weight: Vec<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Vec<Number>>,
}

impl Layer {
    pub fn of(kind: Kind, unit: Unit) -> Self {
        Self {
            id: kind.name(),
            name: match kind {
                Kind::Cpu => "CPU",
                Kind::Wall => "Wall clock",
                Kind::Alloc => "Allocations",
                Kind::Lock => "Locks",
                Kind::Native => "In native code",
                Kind::CpuTime => "CPU time",
            },
            unit: match unit {
                Unit::Nanoseconds => "ms",
                _ => unit.name(),
            },
            ..Self::default()
        }
    }
}

/// Written without `.0` where it is whole.
#[derive(Clone, Copy)]
pub struct Number(pub f64);

impl Number {
    /// A weight in the unit that [`Layer::of`] names.
    pub fn of(weight: f64, unit: Unit) -> Self {
        match unit {
            Unit::Nanoseconds => Self(weight / 1e6),
            _ => Self(weight),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as i64 {
            whole if whole as f64 == self.0 => serializer.serialize_i64(whole),
            _ => serializer.serialize_f64(self.0),
        }
    }
}

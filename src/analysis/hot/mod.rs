//! Methods by their own and their total cost.

mod detail;

pub use detail::{Detail, Share};

use super::origin::JvmWork;
use crate::model::{
    Code, FrameId, FrameStyle, FrameType, Kind, Method, MethodId, Profile, Sample, StackId,
};
use foldhash::HashMap;

/// Samples and their weight in the kind's unit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub samples: u64,
    pub weight: u64,
}

impl Cost {
    fn add(&mut self, other: Self) {
        self.samples = self.samples.saturating_add(other.samples);
        self.weight = self.weight.saturating_add(other.weight);
    }
}

#[derive(Clone, Default)]
pub struct Row {
    /// With its parameters where another method has the same name.
    pub name: String,
    method: Method,
    id: MethodId,
    /// Samples taken in the method itself.
    pub own: Cost,
    /// Samples with the method anywhere on the stack, each counted once.
    pub total: Cost,
    /// Of the total, those where its innermost frame has a Java frame type, and is interpreted.
    typed: u64,
    interpreted: u64,
}

impl Row {
    /// From 0 to 1; `None` where the recording has no frame types.
    pub fn interpreted_share(&self) -> Option<f64> {
        (self.typed > 0).then(|| self.interpreted as f64 / self.typed as f64)
    }
}

pub struct Hot<'a> {
    profile: &'a Profile,
    /// The chosen samples, summed by stack.
    stacks: Vec<(StackId, Cost)>,
    /// Each method's place in `rows`.
    row_of: Vec<usize>,
    /// Methods without samples too.
    pub rows: Vec<Row>,
    pub all: Cost,
    /// The part of `all` that is the JVM's own work, where that is in no row.
    pub jvm: Option<Cost>,
}

impl<'a> Hot<'a> {
    /// `without_jvm` keeps the JVM's own threads out of the rows, and gives the cost of stubs and
    /// native code to the Java method that called them.
    pub fn new(
        profile: &'a Profile,
        kind: Kind,
        style: FrameStyle,
        without_jvm: bool,
        chosen: impl Fn(&Sample) -> bool,
    ) -> Self {
        let mut by_stack = HashMap::<StackId, Cost>::default();
        let (mut all, mut jvm) = (Cost::default(), Cost::default());
        for sample in profile.samples_of(kind).filter(|sample| chosen(sample)) {
            let cost = Cost {
                samples: sample.count,
                weight: sample.weight,
            };
            all.add(cost);
            let stack = if without_jvm {
                builds_part(profile, sample)
            } else {
                Some(sample.stack)
            };
            stack
                .map_or(&mut jvm, |stack| by_stack.entry(stack).or_default())
                .add(cost);
        }
        let (rows, row_of) = rows(profile);
        let mut hot = Self {
            profile,
            stacks: by_stack.into_iter().collect(),
            row_of,
            rows,
            all,
            jvm: without_jvm.then_some(jvm),
        };
        hot.count();
        hot.name(style);
        hot
    }

    /// The ways to write a row's method in full: with dots or slashes, with parameters or not.
    pub fn full_names(&self, row: usize) -> [String; 4] {
        [(true, false), (true, true), (false, false), (false, true)].map(|(dotted, parameters)| {
            let style = FrameStyle {
                dotted,
                parameters,
                ..FrameStyle::default()
            };
            self.profile.frames.spell_method(self.rows[row].id, style)
        })
    }

    /// The rows whose names end in `name` from a package, class or method on.
    pub fn find(&self, name: &str, among: &[usize]) -> Vec<usize> {
        let wanted = name.replace(' ', "");
        let ends_in_it = |full: &String| {
            let full = full.replace(' ', "");
            let before = full.strip_suffix(&wanted);
            before.is_some_and(|text| text.is_empty() || text.ends_with(['.', '/', '$', ':']))
        };
        let rows = among.iter().copied();
        rows.filter(|&row| self.full_names(row).iter().any(ends_in_it))
            .collect()
    }

    /// A stack's code, innermost first. An allocated or locked class is not where the cost arose.
    fn frames(profile: &Profile, stack: StackId) -> impl Iterator<Item = FrameId> {
        let is_object = |frame: &FrameId| profile.frames.method_of(*frame).code == Code::Object;
        profile.stacks.frames(stack).skip_while(is_object)
    }

    fn row(&self, frame: FrameId) -> usize {
        self.row_of[self.profile.frames[frame].method.index()]
    }

    fn count(&mut self) {
        let mut last_counted_in = vec![None; self.rows.len()];
        for &(stack, cost) in &self.stacks {
            for (depth, frame) in Self::frames(self.profile, stack).enumerate() {
                let index = self.row(frame);
                let is_left_out =
                    self.jvm.is_some() && depth > 0 && self.rows[index].method.code == Code::Native;
                if is_left_out || last_counted_in[index].replace(stack) == Some(stack) {
                    continue;
                }
                let row = &mut self.rows[index];
                row.total.add(cost);
                if depth == 0 {
                    row.own.add(cost);
                }
                let frame_type = self.profile.frames[frame].frame_type;
                if frame_type != FrameType::Unknown && row.method.code == Code::Java {
                    row.typed = row.typed.saturating_add(cost.weight);
                }
                if frame_type == FrameType::Interpreted {
                    row.interpreted = row.interpreted.saturating_add(cost.weight);
                }
            }
        }
    }

    fn name(&mut self, style: FrameStyle) {
        let frames = &self.profile.frames;
        let mut namesakes = HashMap::<_, usize>::default();
        for row in self.rows.iter().filter(|row| row.total.samples > 0) {
            *namesakes
                .entry((row.method.class, row.method.name))
                .or_default() += 1;
        }
        for row in self.rows.iter_mut().filter(|row| row.total.samples > 0) {
            let overloaded = namesakes[&(row.method.class, row.method.name)] > 1;
            let parameters = style.parameters || overloaded;
            row.name = frames.spell_method(
                row.id,
                FrameStyle {
                    parameters,
                    ..style
                },
            );
        }
    }
}

/// The sample's stack up to its innermost Java frame, or `None` for the JVM's own work.
fn builds_part(profile: &Profile, sample: &Sample) -> Option<StackId> {
    let thread = sample.thread.map(|id| &profile.thread(id).name);
    let mut is_jvms = thread.is_some_and(|name| JvmWork::of_thread(name).is_some());
    let mut stack = sample.stack;
    while let Some(node) = profile.stacks.node(stack) {
        let method = profile.frames.method_of(node.frame);
        if method.code == Code::Java {
            return Some(stack);
        }
        let name = &profile.frames[method.name];
        is_jvms =
            is_jvms || JvmWork::of_function(name).is_some() || name.parse::<JvmWork>().is_ok();
        stack = node.parent;
    }
    (!is_jvms).then_some(sample.stack)
}

/// One row for each class, name and descriptor. A native function's library doesn't count.
fn rows(profile: &Profile) -> (Vec<Row>, Vec<usize>) {
    let (mut rows, mut places) = (Vec::new(), HashMap::default());
    let place = |id| {
        let mut method: Method = profile.frames[id];
        (method.modifiers, method.hidden) = (0, false);
        if method.code == Code::Native {
            method.class = Default::default();
        }
        *places.entry(method).or_insert_with(|| {
            rows.push(Row {
                method,
                id,
                ..Row::default()
            });
            rows.len() - 1
        })
    };
    let row_of = profile.frames.method_ids().map(place).collect();
    (rows, row_of)
}

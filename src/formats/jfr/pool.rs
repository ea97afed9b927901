//! One type's constants, found by id.

use foldhash::HashMap;

/// Where a constant's value lies in its chunk.
#[derive(Clone, Copy)]
pub struct Constant {
    pub id: u64,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Default)]
pub struct Pool {
    pub constants: Vec<Constant>,
    /// Writers mostly number constants in sequence, so an id's low bits make a table that is
    /// filled in memory order and seldom collides.
    slots: Vec<u32>,
    /// Those whose slot was taken.
    others: HashMap<u64, u32>,
}

const FREE: u32 = u32::MAX;

impl Pool {
    /// Call it once all constants are in. Where an id has two values the older holds, as in the JDK.
    pub fn index(&mut self) {
        if self.constants.is_empty() {
            return;
        }
        self.slots = vec![FREE; (self.constants.len() * 2).next_power_of_two()];
        for (constant, position) in self.constants.iter().zip(0..) {
            let slot = self.slot(constant.id);
            match self.slots[slot] {
                FREE => self.slots[slot] = position,
                _ => drop(self.others.entry(constant.id).or_insert(position)),
            }
        }
    }

    /// The JDK's method ids are a class's id above a small number.
    #[inline]
    fn slot(&self, id: u64) -> usize {
        id.wrapping_add((id >> 16).wrapping_mul(40_503)) as usize & self.slots.len().wrapping_sub(1)
    }

    /// The constant's place in `constants`.
    #[inline]
    pub fn position(&self, id: u64) -> Option<usize> {
        let position = *self.slots.get(self.slot(id))? as usize;
        match self.constants.get(position)?.id == id {
            true => Some(position),
            false => self.others.get(&id).map(|&position| position as usize),
        }
    }
}

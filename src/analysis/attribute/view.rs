//! One process, with its stacks and operations made ready for questions.

use super::operations::Operations;
use super::stacks::StackIndex;
use crate::model::recorded::RecordedProcess;

pub struct ProcessView<'a> {
    pub process: &'a RecordedProcess,
    pub stacks: StackIndex<'a>,
    pub operations: Operations<'a>,
}

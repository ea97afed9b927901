//! What runs or loads builds and then judges them. It returns plain results and prints nothing.

pub mod bench;
pub mod compare;
pub mod fleet;
pub mod gc;

//! Interactive pages in one file each. `web/src/` draws them; `data.d.ts` there is the contract.

mod assets;
pub mod comparison;
mod document;
pub mod flame_graph;
mod layer;
pub mod report;
mod stacks;
pub mod svg;

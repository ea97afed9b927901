//! Reading, cleaning, ranking and exporting profiles, through the binary.

mod collapsed;
mod damage;
mod exports;
mod hot;
mod oracles;
mod recordings;
mod sanitize;
mod support;

//! The model that readers fill and analyses read. No I/O.

/// One decision of the JIT compiler about a call.
pub struct Inlining {
    /// Class, name and descriptor.
    pub caller: [String; 3],
    pub callee: [String; 3],
    /// In the compiler's words; `None` if it inlined the call.
    pub refused_because: Option<String>,
}

//! How work that takes minutes tells the user how it is going.

pub trait Progress {
    /// Shows the step while `work` runs.
    fn show(&self, step: &str, work: &mut dyn FnMut());
    fn note(&self, text: &str);
    /// The next lines that a command has printed.
    fn printed(&self, lines: &str);
}

impl dyn Progress + '_ {
    pub fn during<T>(&self, step: &str, work: impl FnOnce() -> T) -> T {
        let (mut work, mut result) = (Some(work), None);
        self.show(step, &mut || result = work.take().map(|work| work()));
        result.expect("`show` runs the work once")
    }
}

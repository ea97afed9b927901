//! The result of `gprof tests`: the account, with what the build's report advises for those tests.

use super::attribute::Attribution;
use super::explanation::Explanation;
use super::findings::Finding;
use super::suggestions::Suggestion;
use super::tests::TestRun;
use super::tests::account::Tests;
use serde::Serialize;

#[derive(Serialize)]
pub struct TestReport {
    #[serde(flatten)]
    pub account: Tests,
    pub findings: Vec<Finding>,
    pub suggestions: Vec<Suggestion>,
}

impl TestReport {
    pub fn new(all: &Attribution, runs: &[TestRun]) -> Self {
        let report = Explanation::with_tests(all, runs);
        Self {
            account: Tests::new(all, runs),
            findings: report
                .findings
                .into_iter()
                .filter(Finding::is_about_tests)
                .collect(),
            suggestions: (report
                .suggestions
                .into_iter()
                .filter(|one| one.id.is_about_tests()))
            .collect(),
        }
    }
}

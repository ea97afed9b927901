//! A build as a trace, by OpenTelemetry's conventions for CI/CD: Gradle's run is the pipeline.

use crate::analysis::attribute::Attribution;
use crate::analysis::attribute::operations::span;
use crate::analysis::attribute::spans::Span as Micros;
use crate::analysis::explanation::Explanation;
use crate::analysis::findings::Finding;
use crate::formats::otlp::{self, Attributes, Event, Span, Status, Trace, Value};
use crate::model::details::{BuildKind, Outcome, Role};
use crate::model::operation::{Operation, OperationKind, Task, TaskOutcome};
use crate::model::trace_parent::TraceParent;
use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// In the task's path that ends a URL.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'-').remove(b'_');

/// What a trace needs beyond the recording.
pub struct Origin<'a> {
    /// The build's id. All ids in the trace follow from it, so a server can tell a repeat.
    pub id: &'a str,
    /// For a build that ran without one.
    pub parent: Option<TraceParent>,
    pub resource: &'a [(String, String)],
}

pub fn of(all: &Attribution, report: &Explanation, origin: &Origin) -> Trace {
    let details = &all.recorded.processes[0].details;
    let parent = details.trace_parent.or(origin.parent);
    let own_trace = hex::decode(origin.id).unwrap_or_default();
    let mut spans = Spans {
        build: origin.id,
        trace: parent.map_or(own_trace, |parent| parent.trace.into()),
        page: (details.ci_job.clone()).unwrap_or_else(|| format!("gprof://build/{}", origin.id)),
        all: Vec::new(),
    };
    let (start_ms, end_ms) = all.recorded.span_ms.unwrap_or_default();
    let whole = (start_ms.saturating_mul(1000), end_ms.saturating_mul(1000));
    let action = match report.kind {
        BuildKind::Build => "BUILD",
        BuildKind::Sync => "SYNC",
    };
    let name = format!("{action} {}", report.requested_tasks.join(" "));
    let job = parent.map_or(Vec::new(), |parent| parent.span.into());
    let result = match report.outcome {
        Outcome::Success => "success",
        Outcome::Failure => "failure",
        Outcome::Cancelled => "cancellation",
        // The daemon was killed.
        Outcome::Unknown if all.recorded.processes[0].role == Role::Daemon => "error",
        Outcome::Unknown => "unknown",
    };
    let root = spans.add(&job, name.trim(), whole, |_| {
        of_build(report, action, result)
    });
    root.kind = otlp::KIND_SERVER;
    if matches!(result, "failure" | "error") {
        fail(root);
    }
    let time = root.end_time_unix_nano;
    root.events = (report.findings.iter().map(|one| event(one, time))).collect();
    let root = root.span_id.clone();

    let mut phases = Vec::new();
    for &(times, phase) in &all.phases.stretches {
        let attributes = Attributes::default().text("gprof.phase", Some(phase.name()));
        let added = spans.add(&root, phase.name(), times, |_| attributes);
        phases.push((times, added.span_id.clone()));
    }
    for process in &all.recorded.processes {
        spans.add_work(
            &process.timeline.operations,
            &report.findings,
            |(start, end)| {
                let holds = |((from, to), _): &&(Micros, _)| *from <= start && end <= *to;
                phases
                    .iter()
                    .find(holds)
                    .map_or(&root, |(_, id)| id)
                    .clone()
            },
        );
    }

    let pipeline = report.project.iter().chain(&report.requested_tasks);
    let resource = Attributes::default()
        .text("service.name", Some("gradle"))
        .text("host.name", details.host.as_ref())
        .text(
            "cicd.pipeline.name",
            Some(pipeline.cloned().collect::<Vec<_>>().join(" ")),
        )
        .text("cicd.pipeline.run.id", Some(origin.id))
        .text("vcs.ref.head.revision", details.git_commit.as_ref())
        .text("vcs.ref.head.name", details.git_branch.as_ref())
        .text("gprof.project", report.project.as_ref())
        .text("gprof.host_role", details.host_role.as_ref());
    let resource =
        (origin.resource.iter()).fold(resource, |all, (key, value)| all.text(key, Some(value)));
    let mut trace = Trace::default();
    trace.resource_spans.resource.attributes = resource.0;
    trace.resource_spans.scope_spans = otlp::ScopeSpans {
        scope: otlp::Scope {
            name: "gprof".into(),
            version: env!("CARGO_PKG_VERSION").into(),
        },
        spans: spans.all,
    };
    trace
}

struct Spans<'a> {
    build: &'a str,
    trace: Vec<u8>,
    /// The URL of its CI job. A build outside CI has no page, and a URL that only names it.
    page: String,
    all: Vec<Span>,
}

impl Spans<'_> {
    /// `attributes` is given the new span's id.
    fn add(
        &mut self,
        parent: &[u8],
        name: &str,
        (start, end): Micros,
        attributes: impl FnOnce(&[u8]) -> Attributes,
    ) -> &mut Span {
        let at = self.all.len();
        let id = Sha256::digest(format!("{} {at}", self.build))[..8].to_vec();
        let nanos = |micros: i64| u64::try_from(micros).unwrap_or(0).saturating_mul(1000);
        self.all.push(Span {
            trace_id: self.trace.clone(),
            attributes: attributes(&id).0,
            span_id: id,
            parent_span_id: parent.into(),
            name: name.into(),
            kind: otlp::KIND_INTERNAL,
            start_time_unix_nano: nanos(start),
            end_time_unix_nano: nanos(end.max(start)),
            ..Span::default()
        });
        &mut self.all[at]
    }

    /// One process's tasks, each below the span that is `around` it, and their test classes.
    fn add_work(
        &mut self,
        operations: &[Operation],
        findings: &[Finding],
        around: impl Fn(Micros) -> Vec<u8>,
    ) {
        // Parents come last in a timeline. Each operation gets the span of the task that it is in.
        let mut tasks: HashMap<u64, Vec<u8>> = HashMap::default();
        for one in operations.iter().rev() {
            let mut task = one.parent.and_then(|parent| tasks.get(&parent).cloned());
            match &one.kind {
                OperationKind::Task(own) => {
                    let url = format!("{}#{}", self.page, utf8_percent_encode(&own.path, ESCAPED));
                    let attributes = |id: &[u8]| of_task(own, id, &url, findings);
                    let added = self.add(&around(span(one)), &own.path, span(one), attributes);
                    if own.outcome == Some(TaskOutcome::Failed) {
                        fail(added);
                    }
                    task = Some(added.span_id.clone());
                }
                OperationKind::TestClass(class) => {
                    let parent = task.clone().unwrap_or_else(|| around(span(one)));
                    let attributes = Attributes::default()
                        .text("test.suite.name", Some(&class.name))
                        .int("gprof.tests", Some(class.tests));
                    self.add(&parent, &class.name, span(one), |_| attributes);
                }
                _ => {}
            }
            tasks.extend(task.map(|task| (one.id, task)));
        }
    }
}

/// Gradle's messages are not recorded, so nothing tells one kind of error from another.
fn fail(span: &mut Span) {
    span.status = Some(Status {
        code: otlp::STATUS_ERROR,
    });
    (span.attributes).extend(Attributes::default().text("error.type", Some("_OTHER")).0);
}

fn of_build(report: &Explanation, action: &str, result: &str) -> Attributes {
    let mut attributes = Attributes::default()
        .text("cicd.pipeline.action.name", Some(action))
        .text("cicd.pipeline.result", Some(result))
        .int("gprof.build", report.build)
        .text("gprof.label", report.label.as_ref())
        .texts("gprof.requested_tasks", &report.requested_tasks)
        .text("gprof.gradle_version", report.gradle_version.as_ref())
        .text("gprof.java_version", report.java_version.as_ref())
        .with("gprof.new_daemon", report.new_daemon.map(Value::Bool))
        .text("gprof.configuration_cache", report.configuration_cache)
        .text("gprof.summary", Some(&report.summary))
        .int("gprof.cpu_ms", Some(report.cpu_ms))
        .int("gprof.avoidable_ms", Some(report.avoidable_ms));
    let mut by_id: BTreeMap<_, Vec<_>> = BTreeMap::new();
    (report.findings.iter()).for_each(|one| by_id.entry(one.id).or_default().push(one));
    for (id, findings) in &by_id {
        let cost_ms = findings.iter().map(|one| one.cost_ms);
        attributes = attributes
            .int(
                &format!("gprof.finding.{id}.cost_ms"),
                Some(cost_ms.fold(0, u64::saturating_add)),
            )
            .text(
                &format!("gprof.finding.{id}.owner"),
                Some(&findings[0].owner),
            );
    }
    attributes.texts("gprof.findings", by_id.keys())
}

fn of_task(task: &Task, id: &[u8], url: &str, findings: &[Finding]) -> Attributes {
    let result = match task.outcome {
        Some(TaskOutcome::Executed) => "success",
        Some(TaskOutcome::Failed) => "failure",
        Some(_) => "skip",
        None => "unknown",
    };
    let own = findings.iter().filter(|finding| finding.owner == task.path);
    Attributes::default()
        .text("cicd.pipeline.task.name", Some(&task.path))
        .text("cicd.pipeline.task.run.id", Some(hex::encode(id)))
        .text("cicd.pipeline.task.run.result", Some(result))
        .text("cicd.pipeline.task.run.url.full", Some(url))
        .text("gprof.task.type", task.class.as_ref())
        .text("gprof.task.outcome", task.outcome)
        .texts("gprof.findings", own.map(|finding| finding.id))
}

fn event(finding: &Finding, time_unix_nano: u64) -> Event {
    let attributes = Attributes::default()
        .text("gprof.finding.id", Some(finding.id))
        .text("gprof.finding.title", Some(&finding.title))
        .text("gprof.finding.owner", Some(&finding.owner))
        .text("gprof.finding.location", finding.location.as_ref())
        .int("gprof.finding.cost_ms", Some(finding.cost_ms))
        .int("gprof.finding.saving_ms", Some(finding.saving_ms));
    Event {
        time_unix_nano,
        name: "gprof.finding".into(),
        attributes: attributes.0,
    }
}

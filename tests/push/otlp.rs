//! Traces: what the Collector reads in them, and what happens when a server does not take them.

use crate::servers::{Collector, Reply, StandIn, attribute, free_address, spans, status};
use crate::support::{Run, assert_has};
use crate::{builds, delete, record, recorded};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Instant;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";

fn times(span: &Value) -> [u64; 2] {
    ["startTimeUnixNano", "endTimeUnixNano"].map(|key| span[key].as_str().unwrap().parse().unwrap())
}

fn ms(span: &Value) -> u64 {
    (times(span)[1] - times(span)[0]) / 1_000_000
}

#[test]
fn the_collector_reads_the_build_that_the_report_describes() {
    let (project, collector) = (recorded("test-forking"), Collector::start());
    let report = project.json("report");
    let push = format!("push --otlp {}", collector.url);
    assert_has(&project.out(&push), "Sent build 2 to");
    let all = collector.spans();
    let with = |key| Vec::from_iter(all.iter().filter(|span| !attribute(span, key).is_null()));
    let parent = |span: &Value| all.iter().find(|one| one["spanId"] == span["parentSpanId"]);

    let root = &all[0];
    assert_eq!(
        (&root["name"], &root["kind"]),
        (&json!("BUILD work"), &json!(2))
    );
    assert_eq!(attribute(root, "cicd.pipeline.result"), "success");
    assert_eq!(ms(root), report["wall_ms"]);
    let finding = &report["findings"][0];
    let cost_ms = finding["cost_ms"].to_string();
    assert_eq!(
        attribute(root, "gprof.finding.test-forking.cost_ms"),
        cost_ms
    );
    assert_eq!(
        attribute(&root["events"][0], "gprof.finding.location"),
        finding["location"]
    );
    assert_eq!(
        with("gprof.phase").into_iter().map(ms).sum::<u64>(),
        ms(root)
    );
    for span in &all[1..] {
        let ([start, end], [from, to]) = (times(span), times(parent(span).unwrap()));
        assert!(
            from <= start && end <= to && span["traceId"] == root["traceId"],
            "{span}"
        );
    }
    let ids: BTreeSet<_> = all.iter().map(|span| span["spanId"].as_str()).collect();
    assert_eq!(ids.len(), all.len());

    let classes = with("test.suite.name");
    assert_eq!(classes.len(), report["tests"].as_array().unwrap().len());
    for class in report["tests"].as_array().unwrap() {
        let span = classes
            .iter()
            .find(|span| span["name"] == class["class"])
            .unwrap();
        assert_eq!(ms(span), class["wall_ms"]);
        assert_eq!(parent(span).unwrap()["name"], class["task"]);
    }
    let task = parent(classes[0]).unwrap();
    assert_eq!(attribute(task, "cicd.pipeline.task.run.result"), "success");
    assert_eq!(
        attribute(task, "gprof.findings")["values"][0]["stringValue"],
        "test-forking"
    );
    assert_eq!(parent(task).unwrap()["name"], "execution");
    assert_eq!(
        attribute(task, "cicd.pipeline.task.run.url.full"),
        format!("gprof://build/{}#:test", root["traceId"].as_str().unwrap())
    );

    assert_has(&project.out(&push), "Sent before: build 2.");
    assert_eq!(collector.requests().len(), 1);
}

#[test]
fn a_dry_run_shows_what_goes_in_either_encoding() {
    let (project, collector) = (recorded("test-forking"), Collector::start());
    let push = format!("push --again --otlp {}", collector.url);
    let shown = project
        .run(&format!("{push} --dry-run"))
        .exited(0)
        .says("Would send build 2")
        .json();
    assert_eq!(
        project.json(&format!("{push} --dry-run"))["pushes"][0]["requests"],
        json!([shown])
    );
    assert!(collector.requests().is_empty() && !project.path(".profiles/.push").exists());
    project.out(&push);
    (project.gprof(&push))
        .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
        .env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
        .succeeds();
    // The Collector writes an empty status where there is none.
    let got = json!(collector.requests())
        .to_string()
        .replace(r#""status":{},"#, "");
    assert_eq!(got, json!([shown, shown]).to_string());
}

#[test]
fn a_build_joins_the_trace_that_it_ran_in_or_else_the_pushs() {
    let (project, collector) = (builds(1), Collector::start());
    let details = format!(
        "Trace parent: 00-{TRACE}-b7ad6b7169203331-01\nOutcome: failure\nGit branch: main\n"
    );
    record(&project, 2, &details, &[":jar"]);
    (project.gprof("push --all"))
        .env(
            "TRACEPARENT",
            format!("00-{}-{}-01", "1".repeat(32), "2".repeat(16)),
        )
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_SERVICE_NAME", "builds")
        .env("OTEL_RESOURCE_ATTRIBUTES", "team=a%2Cb, service.name=other")
        .succeeds();
    let requests = collector.requests();
    let [first, second] = [0, 1].map(|at| spans(&requests[at]).remove(0));
    assert_eq!(
        [&first["traceId"], &first["parentSpanId"]],
        [&"1".repeat(32), &"2".repeat(16)]
    );
    assert_eq!(
        [&second["traceId"], &second["parentSpanId"]],
        [TRACE, "b7ad6b7169203331"]
    );
    assert_eq!(second["status"]["code"], 2);
    assert_eq!(attribute(&second, "error.type"), "_OTHER");
    let resource = &requests[1]["resourceSpans"][0]["resource"];
    let keys = [
        "service.name",
        "team",
        "vcs.ref.head.name",
        "cicd.pipeline.name",
    ];
    assert_eq!(
        keys.map(|key| attribute(resource, key)),
        ["builds", "a,b", "main", "shop assemble"]
    );

    let mut invalid = project.gprof(&format!("push 1 --again --otlp {}", collector.url));
    invalid
        .env("TRACEPARENT", "00-1-2-01")
        .succeeds()
        .says("TRACEPARENT is ignored");
    assert!(spans(&collector.requests()[2])[0]["parentSpanId"].is_null());
}

#[test]
fn what_a_server_that_was_down_missed_goes_next_time_though_it_was_deleted() {
    let (project, address) = (builds(2), free_address());
    let push = format!("push --otlp http://{address}");
    let mut down = project.gprof(&format!("{push} --all"));
    let down = down
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "300")
        .finish()
        .exited(1);
    down.says("Waiting for the next push: builds 1 and 2.");
    delete(&project, 1);
    record(&project, 3, "", &[":jar"]);
    let collector = Collector::at(&address, &[]);
    let pushes = [(); 3].map(|()| project.gprof(&push).start());
    pushes
        .into_iter()
        .for_each(|push| drop(push.finish().exited(0)));
    assert_eq!(collector.builds(), [1, 2, 3]);
}

#[test]
fn only_what_the_protocol_calls_transient_is_tried_again() {
    for code in [0, 429, 502, 503, 504, 307, 400, 401, 404, 408, 413, 500] {
        let server = StandIn::start(move |_, earlier| match (earlier, code) {
            (0, 0) => Reply::HangUp,
            (0, _) => Reply::With(code, "Location: /elsewhere\r\n", b"\x12\x04nope".into()),
            _ => status(200),
        });
        let (project, push) = (builds(1), format!("push --otlp {}", server.url));
        if ![0, 429, 502, 503, 504].contains(&code) {
            let refused = project.run(&push).exited(1);
            refused.says(&format!("answered {code}")).says(": nope");
            assert_eq!(server.requests().len(), 1, "{code}");
        }
        assert_has(&project.out(&push), "Sent build 1");
        let requests = server.requests();
        assert!(
            requests.len() == 2 && requests[0].body == requests[1].body,
            "{code}"
        );
    }
}

#[test]
fn a_pause_that_the_server_asks_for_is_kept() {
    let asked = Mutex::new(Instant::now());
    let server = StandIn::start(move |_, earlier| match earlier {
        0 => Reply::With(503, "Retry-After: 3600\r\n", Vec::new()),
        1 => {
            *asked.lock().unwrap() = Instant::now();
            Reply::With(429, "Retry-After: 1\r\n", Vec::new())
        }
        _ if asked.lock().unwrap().elapsed().as_secs() < 1 => status(400),
        _ => status(200),
    });
    let (project, push) = (builds(1), format!("push --otlp {}", server.url));
    project.run(&push).exited(1).says("it asks for 3600 s");
    let mut background = project.gprof("hook push .profiles 1");
    background.env("GPROF_RUNTIME_FOLDER", project.path("runtime"));
    background.env("GPROF_PUSH_OTLP", &server.url).succeeds();
    assert_eq!(server.requests().len(), 1);
    project.out(&push);
}

#[test]
fn a_silent_server_is_given_up_on_and_a_page_is_no_receipt() {
    let server = StandIn::start(|_, _| Reply::Silence);
    let project = builds(1);
    let mut slow = project.gprof(&format!("push --otlp {}", server.url));
    let slow = slow
        .env("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "200")
        .finish();
    slow.exited(1)
        .says("no answer came in time")
        .says("Waiting for the next push: build 1");
    let server =
        StandIn::start(|_, _| Reply::With(200, "Content-Type: text/html\r\n", "<p>Log in".into()));
    let page = project
        .run(&format!("push --otlp {}", server.url))
        .exited(1);
    page.says("web page")
        .says("Waiting for the next push: build 1");
}

#[test]
fn a_partial_success_is_reported_and_not_sent_again() {
    let server = StandIn::start(|_, earlier| {
        let body: &[u8] = match earlier {
            0 => b"\x0a\x0b\x08\x03\x12\x07too old",
            1 => br#"{"partialSuccess": {"rejectedSpans": "2"}}"#,
            _ => b"\x0a\x06\x12\x04slow",
        };
        Reply::With(200, "", body.into())
    });
    let (project, push) = (builds(3), format!("push --otlp {}", server.url));
    let partial = project.run(&format!("{push} 1 2 --format json")).exited(1);
    let partial =
        partial.says("build 1 arrived in part; the server rejected 3 of its spans: too old");
    assert_eq!(partial.json()["pushes"][0]["rejected_spans"], 5);
    project
        .run(&format!("{push} --all"))
        .exited(0)
        .says("build 3: the server warns: slow");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_build_that_is_refused_or_damaged_holds_up_no_other() {
    let server = StandIn::start(|_, earlier| status(*[401, 400].get(earlier).unwrap_or(&200)));
    let (project, push) = (builds(4), format!("push --otlp {}", server.url));
    project.run(&format!("{push} --all")).exited(1);
    let outbox = walkdir::WalkDir::new(project.path(".profiles/.push"));
    let mut files = outbox.into_iter().map(Result::unwrap);
    let second = files
        .find(|file| file.depth() == 2 && file.file_name().to_string_lossy().starts_with("2-"));
    std::fs::write(second.unwrap().path(), "cut").unwrap();
    let pushed = project.run(&push).exited(1).says("Sent builds 3 and 4");
    pushed
        .says("build 1: the server answered 400")
        .says("build 2: its waiting copy is damaged");
    assert_has(&project.out(&push), "Sent nothing");
    delete(&project, 1);
    assert_has(
        &project.out(&format!("{push} --all")),
        "Sent builds 1 and 2",
    );
}

#[test]
fn a_long_trace_goes_on_where_it_was_stopped() {
    let server = StandIn::start(|_, earlier| status(if earlier == 1 { 500 } else { 200 }));
    let project = builds(0);
    record(
        &project,
        1,
        "",
        &Vec::from_iter((0..1100).map(|at| format!(":t{at}"))),
    );
    let mut push = project.gprof(&format!("push --otlp {}", server.url));
    push.env("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
        .finish()
        .exited(1);
    push.succeeds();
    let mut accepted = server.requests();
    accepted.remove(1);
    let all = accepted
        .iter()
        .flat_map(|one| spans(&serde_json::from_slice(&one.body).unwrap()));
    let tasks = Vec::from_iter(
        all.map(|span| span["name"].to_string())
            .filter(|name| name.contains(":t")),
    );
    assert_eq!(
        (
            accepted.len(),
            tasks.len(),
            BTreeSet::from_iter(&tasks).len()
        ),
        (3, 1100, 1100)
    );
}

#[test]
fn an_answer_above_4_mib_is_an_error_and_is_not_tried_again() {
    let server = StandIn::start(|_, earlier| Reply::With(200, "", vec![b' '; (4 << 20) + earlier]));
    let pushed = builds(2).run(&format!("push --all --otlp {}", server.url));
    (pushed.exited(1).says("Sent build 1 to")).says("build 2: the answer is larger than 4 MiB");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn experiments_stay_behind_and_a_killed_daemon_is_an_error() {
    let (project, collector) = (builds(0), Collector::start());
    for (details, number) in [
        "Outcome: unknown\n",
        "Benchmark: 2\nWarm-up: true\n",
        "Benchmark: 2\nLabel: main\n",
        "Benchmark: 4\nLabel: abi\nScenario: abi\n",
    ]
    .into_iter()
    .zip(1..)
    {
        record(&project, number, details, &[":jar"]);
    }
    project.out(&format!("push --all --otlp {}", collector.url));
    assert_eq!(collector.builds(), [1, 3]);
    let killed = &collector.spans()[0];
    assert_eq!(attribute(killed, "cicd.pipeline.result"), "error");
    assert_eq!(killed["status"]["code"], 2);
}

use crate::recordings::{ASYNC, JDK};
use crate::support::*;
use serde_json::json;

const STACKS: &str = "\
[main tid=1];a/App.main:3_[0];a/App.fib:7_[0];a/App.fib:8_[j] 6
[main tid=1];a/App.main:3_[0];a/App.fib:7_[0];a/Map.put(I)V:20_[i] 2
[io tid=2];a/Io.run:5_[0];a/App.fib:9_[0] 1
[io tid=2];a/Io.run:6_[0];a/Map.put(J)V:30_[j] 1
";

#[test]
fn the_list_counts_recursion_once_and_tells_overloads_apart() {
    let expected = "\
10 cpu samples

Self     %  Total     %  Interp.  Method
   7  70.0      9  90.0      33%  a.App.fib
   2  20.0      2  20.0       0%  a.Map.put(int)
   1  10.0      1  10.0       0%  a.Map.put(long)
   0   0.0      8  80.0     100%  a.App.main
and 1 more; see --limit
";
    assert_eq!(Scratch::with(STACKS).out("hot in -n 4"), expected);
}

#[test]
fn filters_choose_threads_and_methods() {
    let scratch = Scratch::with(STACKS);
    let result = scratch.json("hot in --thread ^io$ --match a/(io|app) --sort total --simple");
    let expected = json!([
        {"name": "Io.run", "self_samples": 0, "total_samples": 2, "interpreted_percent": 100.0},
        {"name": "App.fib", "self_samples": 1, "total_samples": 1, "interpreted_percent": 100.0},
    ]);
    assert_eq!(
        (&result["samples"], &result["methods"]),
        (&json!(2), &expected)
    );
    assert_has(&scratch.run("hot in --thread nobody").stderr, "no thread");
    assert_has(&scratch.run("hot in --match nothing").stderr, "no method");
    assert_has(
        &scratch.error("hot in --method ib"),
        "no samples in a method `ib`",
    );
    assert_eq!(scratch.run("hot in --match (").code, Some(2));
}

#[test]
fn one_method_has_its_callers_and_lines() {
    let fib = &Scratch::with(STACKS).json("hot in --method App.fib")["methods"][0];
    let totals = |list: &str, key: &str| {
        let entries = fib[list].as_array().unwrap().iter();
        json!(
            entries
                .map(|e| [&e[key], &e["total_samples"]])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(
        totals("callers", "name"),
        json!([["a.App.main", 8], ["a.Io.run", 1]])
    );
    assert_eq!(totals("callees", "name"), json!([["a.Map.put(int)", 2]]));
    assert_eq!(totals("lines", "line"), json!([[8, 6], [7, 2], [9, 1]]));
    assert_eq!(
        totals("frame_types", "type"),
        json!([["compiled", 6], ["interpreted", 3]])
    );
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn the_jits_refusals_are_shown_where_they_were_recorded() {
    let text = Scratch::with(&*JDK).out("hot in --method Workload.callOften");
    assert_has(&text, "Workload.neverInlined into Workload.callOften");
    assert_has(&text, "disallowed by CompileCommand");
    let without = Scratch::with(&*ASYNC).json("hot in --method Workload.spin");
    assert!(without["methods"][0]["inlining_refusals"].is_null());
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn allocations_belong_to_the_method_that_made_them() {
    let top = &Scratch::with(&*ASYNC).json("hot in -e alloc")["methods"][0];
    assert_eq!(top["name"], "Workload.main");
    // 20,000 arrays of 8 KiB.
    let share = top["self_bytes"].as_f64().unwrap() / (20_000.0 * 8192.0);
    assert!((0.7..1.3).contains(&share), "{share}");
}

#[test]
fn a_build_is_all_its_processes_in_true_time() {
    let scratch = Scratch::new();
    for (name, interval) in [("gradle-profile-3", "10ms"), ("test-profile-3-99", "2ms")] {
        let details = format!(
            "Gradle finished in 9 milliseconds\nPID: 1\nAsync profiler parameters: -i {interval}\n"
        );
        scratch.write(&format!(".profiles/{name}.details"), details);
        scratch.write(&format!(".profiles/{name}.collapsed"), STACKS);
    }
    assert_eq!(scratch.json("hot")["ms"], 120.0);
    assert_eq!(scratch.json("hot 3 --role test")["ms"], 20.0);
    assert_has(
        &scratch.error("hot 3 --role ide"),
        "build 3 has no ide process",
    );
}

#[test]
fn a_build_leads_with_its_own_code_and_says_what_the_jvm_took() {
    let stacks = "\
[C2 CompilerThre tid=3];PhaseIdealLoop::optimize 9
[tid=4];WorkerThread::run;G1ParTask::work 3
[main tid=1];a/App.main;a/App.fib;itable stub 5
[main tid=1];a/App.main;a/App.fib 2
[main tid=1];a/App.main 1
";
    let scratch = Scratch::with(stacks);
    let details = "Gradle finished in 9 milliseconds\nPID: 1\nAsync profiler parameters: -i 10ms\n";
    scratch.write(".profiles/gradle-profile-1.details", details);
    scratch.write(".profiles/gradle-profile-1.collapsed", stacks);
    let expected = "\
20 cpu samples, 200 ms
120 ms (60.0%) was the JVM's own work, such as compiling and collecting; --jvm lists it

 Self     %  Total     %  Method
70 ms  35.0  70 ms  35.0  a.App.fib
10 ms   5.0  80 ms  40.0  a.App.main
";
    assert_eq!(scratch.out("hot"), expected);
    let result = scratch.json("hot");
    assert_eq!([&result["samples"], &result["jvm_samples"]], [20, 12]);
    for arguments in [
        "hot --jvm",
        "hot in",
        "hot --thread C2",
        "hot --match Phase",
    ] {
        let result = scratch.json(arguments);
        assert_eq!(result["methods"][0]["name"], "PhaseIdealLoop::optimize");
        assert!(result["jvm_samples"].is_null());
    }
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn samples_of_a_kind_that_is_not_read_are_named() {
    let scratch = Scratch::with(crate::recordings::async_profiler("nativemem=1k"));
    for command in ["hot in", "report in"] {
        assert_has(
            &scratch.run(command).stderr,
            "does not read profiler.Malloc events",
        );
    }
}

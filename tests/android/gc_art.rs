//! Logs and traces are constructed from ART's own strings, except in the tests that name public
//! samples: no public trace holds the reference slices, nor any Perfetto trace a collection.

use crate::inputs::{as_saved, damaged, piped, zlib};
use crate::support::Scratch;
use serde_json::{Value, json};

const MAIN: u32 = 100;
const COLLECTOR: u32 = 110;
const WORKER: u32 = 120;

/// Microseconds, thread and mark.
const CONSTRUCTED: [(u64, u32, &str); 37] = [
    (0, MAIN, "E|100"),
    (500, MAIN, "C|100|Heap size (KB)|9000"),
    (1_000, MAIN, "B|100|Choreographer#doFrame"),
    (
        2_000,
        COLLECTOR,
        "B|100|Background young concurrent copying GC",
    ),
    (
        3_000,
        COLLECTOR,
        "B|100|Mutator threads suspended for ScopedPause",
    ),
    (3_100, COLLECTOR, "B|100|(Paused)ClearCards"),
    (3_400, COLLECTOR, "E|100"),
    (3_500, COLLECTOR, "E|100"),
    (10_000, COLLECTOR, "B|100|ProcessReferences"),
    (10_000, COLLECTOR, "B|100|ProcessReferences"),
    (11_000, COLLECTOR, "B|100|Marking for 40 SoftReferences"),
    (12_000, MAIN, "B|100|GetReferent blocked"),
    (12_100, MAIN, "B|100|GetReferent blocked"),
    (12_200, MAIN, "B|100|Lock contention"),
    (12_300, MAIN, "E"),
    (13_000, WORKER, "B|100|Blocking on WeakGlobal access"),
    (14_000, COLLECTOR, "E|100"),
    (15_000, COLLECTOR, "B|100|Marking for 2 SoftReferences"),
    (16_000, COLLECTOR, "E|100"),
    (17_000, COLLECTOR, "B|100|Marking from 3 / 70 finalizers"),
    (23_000, COLLECTOR, "E|100"),
    (23_500, COLLECTOR, "E|100"),
    (24_000, COLLECTOR, "E|100"),
    (24_000, MAIN, "E|100"),
    (24_500, MAIN, "E|100"),
    (25_000, MAIN, "E|100"),
    (33_000, WORKER, "E|100"),
    (34_000, WORKER, "B|100|GC: Wait For Completion Alloc"),
    (42_000, COLLECTOR, "E|100"),
    (43_000, WORKER, "E|100"),
    (44_000, COLLECTOR, "C|100|Heap size (KB)|4000"),
    (
        45_000,
        COLLECTOR,
        "B|100|Mutator threads suspended for Trim",
    ),
    (46_000, COLLECTOR, "E|100"),
    (47_000, WORKER, "B|100|GetReferent blocked"),
    (57_000, WORKER, "E|100"),
    (58_000, WORKER, "B|100|Minor GC"),
    (100_000, WORKER, "E|100"),
];

fn thread_name(tid: u32) -> &'static str {
    ["com.example", "HeapTaskDaemon", "pool-1 [io]-2"][(tid - MAIN) as usize / 10]
}

fn atrace() -> String {
    atrace_of(&CONSTRUCTED)
}

fn atrace_of(marks: &[(u64, u32, &str)]) -> String {
    let line = |&(us, tid, mark): &(u64, u32, &str)| {
        format!(
            "{:>16}-{tid:<5} (  100) [001] ...1 50.{us:06}: tracing_mark_write: {mark}\n",
            thread_name(tid)
        )
    };
    "# tracer: nop\n".to_owned() + &marks.iter().map(line).collect::<String>()
}

fn field(number: u64, bytes: &[u8]) -> Vec<u8> {
    [
        varint(number << 3 | 2),
        varint(bytes.len() as u64),
        bytes.to_vec(),
    ]
    .concat()
}

fn integer(number: u64, value: impl Into<u64>) -> Vec<u8> {
    [varint(number << 3), varint(value.into())].concat()
}

fn varint(value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::encode_varint(value, &mut bytes);
    bytes
}

/// The first and the second half of the time are on different CPUs, and the later comes first.
fn perfetto() -> Vec<u8> {
    let event = |(us, tid, mark): &(u64, u32, &str)| {
        let print = field(3, &field(2, format!("{mark}\n").as_bytes()));
        field(
            2,
            &[
                integer(1, 50_000_000_000 + us * 1000),
                integer(2, *tid),
                print,
            ]
            .concat(),
        )
    };
    let bundle = |events: &[_]| {
        field(
            1,
            &field(1, &events.iter().flat_map(event).collect::<Vec<_>>()),
        )
    };
    let thread = |tid| {
        field(
            2,
            &[integer(1, tid), field(2, thread_name(tid).as_bytes())].concat(),
        )
    };
    let tree = [
        field(1, &[integer(1, MAIN), field(3, b"com.example")].concat()),
        thread(COLLECTOR),
        thread(WORKER),
    ];
    [
        bundle(&CONSTRUCTED[16..]),
        bundle(&CONSTRUCTED[..16]),
        field(1, &field(2, &tree.concat())),
    ]
    .concat()
}

fn read(bytes: impl AsRef<[u8]>) -> Value {
    piped("gc - --format json", bytes).json()
}

/// The named fields of each item of a list.
pub fn pick(list: &Value, fields: &[&str]) -> Value {
    let row = |item: &Value| {
        fields
            .iter()
            .map(|field| item[field].clone())
            .collect::<Value>()
    };
    list.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_constructed_trace_gives_pauses_waits_and_reference_work_with_nested_slices_once() {
    let report = read(atrace());
    assert_eq!(
        json!([report["collections"], report["pause_ms"]]),
        json!([1, 0.5])
    );
    let blocks = json!([
        ["main", "weak-reference", 12.5, true],
        ["pool-1 [io]-2", "jni-weak-global", 20.0, true],
        ["pool-1 [io]-2", "weak-reference", 10.0, false],
    ]);
    assert_eq!(
        pick(
            &report["reference_blocks"],
            &["thread", "kind", "duration_ms", "stall"]
        ),
        blocks
    );
    assert_eq!(
        pick(&report["processes"], &["name", "pid", "pause_percent"]),
        json!([["com.example", 100, 0.5]])
    );
    let process = &report["processes"][0];
    assert_eq!(
        pick(&process["causes"], &["cause", "collector", "duration_ms"]),
        json!([["Background", "young concurrent copying", 40.0]])
    );
    assert_eq!(
        pick(&process["blocked"], &["tid", "total_ms"]),
        json!([[100, 12.5], [120, 20.0], [120, 10.0], [120, 9.0]])
    );
    assert_eq!(
        pick(&process["heap"]["series"], &["at_ms", "bytes"]),
        json!([[0.5, 9_216_000], [44.0, 4_096_000]])
    );
    assert_eq!(process["references"]["time_ms"], 14.0);
    let phases = json!([
        ["Marking for SoftReferences", 2, 4.0, 42, null],
        ["Marking from finalizers", 1, 6.0, 3, 70]
    ]);
    assert_eq!(
        pick(
            &process["references"]["phases"],
            &["name", "count", "total_ms", "references", "examined"]
        ),
        phases
    );
    piped("gc -", atrace())
        .exited(0)
        .says("risk a dropped frame: 2, with 1 on the main thread");
}

#[test]
fn a_pause_is_whole_from_the_request_to_stop_as_art_counts_it() {
    // Each slice begins, and each `/` ends one, a millisecond after the mark before.
    for (slices, pause_ms) in [
        (
            "CompactionPause,(Paused)UpdateRoots,/,(Paused)KernelPreparation,/,/",
            5.0,
        ),
        (
            "ThreadFlipSuspendAll,/,FlipThreadSuspension,(Paused)FlipCallback,/,/",
            5.0,
        ),
        (
            "Suspending mutator threads,/,Mutator threads suspended for ScopedPause,/",
            3.0,
        ),
        (
            "Suspending mutator threads,/,Mutator threads suspended for Trim,/,CompactionPause,/",
            1.0,
        ),
    ] {
        let marks: Vec<_> = format!("Background concurrent mark compact GC,{slices},/")
            .split(',')
            .map(|name| format!("B|100|{name}").replace("B|100|/", "E|100"))
            .collect();
        let timed = (0..)
            .zip(&marks)
            .map(|(ms, mark)| (ms * 1000, COLLECTOR, &**mark));
        let report = read(atrace_of(&timed.collect::<Vec<_>>()));
        let longest = &report["processes"][0]["longest_pause_ms"];
        assert_eq!([&report["pause_ms"], longest], [pause_ms; 2], "{slices}");
    }
}

#[test]
fn every_form_of_the_constructed_trace_gives_the_same_result() {
    let text = atrace();
    let compressed = [
        b"capturing trace... done\nTRACE:\n".into(),
        zlib(text.as_bytes()),
    ]
    .concat();
    let through_old_adb = compressed.iter().flat_map(|byte| {
        if *byte == b'\n' {
            vec![b'\r', b'\n']
        } else {
            vec![*byte]
        }
    });
    let page = format!(
        "<!DOCTYPE html>\n<script>a('# tracer:'); // x-1 [0] 1.0: tracing_mark_write: B|1|Alloc semispace GC\n</script>\n\
         <script class=\"trace-data\" type=\"application/text\">\n{text}  </script>\n<script class=\"trace-data\">{{}}</script>"
    );
    let mut forms = as_saved(&text);
    forms.extend([
        through_old_adb.collect(),
        compressed,
        page.into(),
        text.replace(" (  100)", "").replace(" ...1", "").into(),
    ]);
    forms.extend([perfetto(), field(1, &field(50, &zlib(&perfetto())))]);
    let expected = read(&text);
    for (number, form) in forms.into_iter().enumerate() {
        let mut report = read(form);
        report["source"] = json!("atrace");
        assert_eq!(report, expected, "form {number}");
    }
}

#[test]
fn cut_and_damaged_traces_keep_what_they_can() {
    let text = atrace();
    let cut = &text[..text.find("Marking from").unwrap()];
    assert_eq!(read(cut)["collections"], 1);
    piped("gc -", cut)
        .exited(0)
        .says("whose end the trace lacks, left out of the durations: 3");
    let compressed = [b"TRACE:\n".into(), zlib(text.as_bytes())].concat();
    piped("gc -", &compressed[..compressed.len() - 40])
        .exited(0)
        .says("cut short");
    piped("gc -", &perfetto()[..perfetto().len() - 5])
        .exited(0)
        .says("cut short");
    for form in [text.into(), compressed, perfetto(), LOG.into()] {
        damaged(&form, 30).for_each(|copy| {
            assert!(matches!(
                piped("gc - --format html", copy).code,
                Some(0 | 1)
            ))
        });
    }
}

const LOG: &str = "--------- beginning of main
12-08 12:20:30.000   500   510 I ActivityManager: Start proc 100:com.example.longer.name/u0a31 for activity
12-08 12:20:31.000   100   110 I ple.longer.name: Background concurrent mark compact GC freed 18MB AllocSpace bytes, 29(2320KB) LOS objects, 57% free, 9069KB/20MB, paused 250us,2.5ms total 114.044ms
12-08 12:20:32.000   100   120 W ple.longer.name: Weak pointer dereference blocked for 30 milliseconds.
12-08 12:20:32.001   100   100 W ple.longer.name: Weak pointer dereference blocked for 11 milliseconds.
12-08 12:20:33.000   100   100 I ple.longer.name: WaitForGcToComplete blocked Alloc on Background for 1.5s
12-08 12:20:34.000   200   201 I art     : WaitForGcToComplete blocked for 6.5ms for cause Alloc
12-08 12:20:35.000   200   201 I art     : Alloc sticky concurrent mark sweep GC freed 3(96B) AllocSpace objects, 0(0B) LOS objects, 1% free, 190MB/192MB, paused 5ms total 8ms
";

#[test]
fn logcat_is_read_per_process_main_thread_first() {
    let report = read(LOG);
    assert_eq!(
        json!([
            report["collections"],
            report["pause_ms"],
            report["skipped_lines"]
        ]),
        json!([2, 7.75, 0])
    );
    assert_eq!(
        pick(&report["reference_blocks"], &["thread", "duration_ms"]),
        json!([["main", 11.0], ["thread 120", 30.0]])
    );
    let processes = json!([
        [100, "com.example.longer.name", 2.5, null],
        [200, null, 5.0, null]
    ]);
    assert_eq!(
        pick(
            &report["processes"],
            &["pid", "name", "longest_pause_ms", "pause_percent"]
        ),
        processes
    );
    assert_eq!(
        pick(&report["processes"][0]["stalls"], &["duration_ms", "at_ms"])[0],
        json!([1500.0, 1500.0])
    );
    assert_eq!(
        pick(&report["processes"][1]["blocked"], &["kind", "total_ms"]),
        json!([["own-collection", 8.0], ["collection", 6.5]])
    );
    piped("gc -", LOG)
        .exited(0)
        .says("logcat holds only the slow collections");
    assert_eq!(
        piped("gc - --format json --process LONGER", LOG).json()["collections"],
        1
    );

    let long: String = (LOG.lines().skip(1))
        .map(|line| {
            let (tag, message) = line[33..].split_once(": ").unwrap();
            format!(
                "[ {} {}:{} I/{tag} ]\n{message}\n\n",
                &line[..18],
                &line[19..24],
                &line[25..30]
            )
        })
        .collect();
    let coloured = LOG
        .lines()
        .map(|line| format!("\x1b[38;5;40m{line}\x1b[0m\n"))
        .collect();
    let exported = LOG.lines().skip(1).map(|line| {
        let number = |place: std::ops::Range<usize>| line[place].trim().parse::<u32>().unwrap();
        let timestamp = json!({"seconds": number(12..14), "nanos": number(15..18) * 1_000_000});
        let header = json!({"pid": number(19..24), "tid": number(25..30), "timestamp": timestamp});
        json!({"header": header, "message": line.split_once(": ").unwrap().1})
    });
    let exported = json!({"logcatMessages": exported.collect::<Value>()}).to_string();
    let others = [long, coloured, exported, LOG.replace(' ', "\u{a0}")];
    as_saved(LOG)
        .into_iter()
        .chain(others.map(Vec::from))
        .for_each(|form| assert_eq!(read(form), report));
    let cut = read(&LOG[..LOG.len() - 3]);
    assert_eq!(
        json!([cut["collections"], cut["skipped_lines"]]),
        json!([1, 1])
    );
}

#[test]
fn logs_in_a_perfetto_trace_stand_in_only_for_missing_slices() {
    let log = |pid: u32| {
        let event = [
            integer(2, pid),
            integer(3, pid),
            field(8, b"Weak pointer dereference blocked for 12 milliseconds."),
        ];
        field(1, &field(39, &field(1, &event.concat())))
    };
    let report = read([perfetto(), log(MAIN), log(300)].concat());
    assert_eq!(
        pick(&report["reference_blocks"], &["pid", "duration_ms"]),
        json!([[100, 12.5], [300, 12.0], [100, 20.0], [100, 10.0]])
    );
}

#[test]
fn gates_fail_on_a_share_or_a_stall_and_never_on_nothing() {
    let codes = [
        "--fail-above 0.5%",
        "--fail-above 0.4%",
        "--fail-stall 20ms",
        "--fail-stall 19ms",
    ];
    assert_eq!(
        codes.map(|gate| piped(&format!("gc - {gate}"), atrace()).code.unwrap()),
        [0, 3, 0, 3]
    );
    piped("gc - --fail-above 5%", LOG)
        .exited(1)
        .says("does not record");
    piped("gc - --fail-stall 1s", "# tracer: nop\n")
        .exited(1)
        .says("does not record");
}

#[test]
fn other_files_are_errors_but_a_quiet_log_is_a_result() {
    piped("gc -", "main;run 12\n")
        .exited(1)
        .says("it is not a JFR recording, logcat");
    piped("gc -", "").exited(1).says("it is empty");
    piped("gc -", "<html><body>hello</body></html>")
        .exited(1)
        .says("holds no atrace text");
    piped(
        "gc -",
        "D/dalvikvm( 90): GC_CONCURRENT freed 2049K, 65% free 3571K/9991K, paused 2ms+2ms\n",
    )
    .exited(1)
    .says("Dalvik");
    piped("gc -", "I/Zygote  (  90): hello\n")
        .exited(0)
        .says("No collections");
}

#[test]
#[ignore = "needs the public samples: run scripts/test"]
fn public_logs_and_traces_give_what_their_lines_say() {
    let scratch = Scratch::new();
    let sample = |name: &str| {
        scratch
            .samples(&[&format!("art-trace/{name}")])
            .json(&format!("gc {name}"))
    };
    for (name, collections, pause_ms) in [
        ("logcat-wsa-threadtime.log", 5, 1.114),
        ("logcat-vendor-cmc-filtered.txt", 1, 2.512),
        ("logcat-alloc-stall-fragment.txt", 1, 0.068),
        ("atrace-3gc-filtered.txt", 3, 1.016),
        ("atrace-no-gc.txt", 0, 0.0),
        ("catapult-compressed_atrace_data.txt", 0, 0.0),
    ] {
        let report = sample(name);
        assert_eq!(
            json!([
                report["collections"],
                report["pause_ms"],
                report["skipped_lines"]
            ]),
            json!([collections, pause_ms, 0]),
            "{name}"
        );
    }
    let studio = sample("logcat-studio-weakref-fragment.txt");
    assert_eq!(
        pick(&studio["reference_blocks"], &["thread", "duration_ms"]),
        json!([["main", 26.0], ["thread 7145", 18.0]])
    );
    let perfetto = sample("perfetto-a13-heap-counter.perfetto-trace");
    assert_eq!(
        pick(&perfetto["processes"], &["name", "pid"])[0],
        json!(["system_server", 1858])
    );
    assert_eq!(perfetto["notes"], json!([]));
}

#[test]
fn a_page_starts_with_the_total_and_the_longest_wait_of_all_processes() {
    let collection = |pid: u32, pause: &str| {
        format!(
            "01-02 10:00:00.000  {pid}  9 I app: Background concurrent copying GC freed 1(1KB) AllocSpace objects, 0(0B) LOS objects, 9% free, 5MB/6MB, paused {pause} total 120ms\n"
        )
    };
    let wait = "01-02 10:00:04.000  8  8 I app: WaitForGcToComplete blocked Alloc on Background for 2.500s\n";
    let log = collection(7, "500us") + &collection(8, "200us") + wait;
    let page = piped("gc - --format html", &log).stdout;
    let first_figures = page.split("</dl>").next().unwrap();
    for figure in [
        "paused</dt><dd>0.700 ms",
        "longest wait of a thread</dt><dd>2.50 s",
    ] {
        assert!(first_figures.contains(figure), "{first_figures}");
    }
}

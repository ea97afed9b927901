//! Dumps are constructed, except in the tests that name public samples.

use crate::inputs::{as_saved, damaged, piped};
use crate::support::Scratch;
use serde_json::{Value, json};

const OLD: &str = "Flags,IntendedVsync,Vsync,OldestInputEvent,NewestInputEvent,HandleInputStart,AnimationStart,\
    PerformTraversalsStart,DrawStart,SyncQueued,SyncStart,IssueDrawCommandsStart,SwapBuffers,FrameCompleted,";
const NEWEST: &str = "Flags,FrameTimelineVsyncId,IntendedVsync,Vsync,InputEventId,HandleInputStart,AnimationStart,\
    PerformTraversalsStart,DrawStart,FrameDeadline,FrameStartTime,FrameInterval,WorkloadTarget,AnimationTime,\
    AnimationCounter,SyncQueued,SyncStart,IssueDrawCommandsStart,SwapBuffers,FrameCompleted,DequeueBufferDuration,\
    QueueBufferDuration,GpuCompleted,SwapBuffersCompleted,DisplayPresentTime,CommandSubmissionCompleted,";

/// Frame `number` at 120 Hz with a budget of 10 ms. It takes 6 ms and `layout_ms`.
fn row(header: &str, number: i64, layout_ms: i64) -> String {
    let at = |quarters: i64| 1_000_000_000_000 + number * 8_333_333 + quarters * 250_000;
    let laid_out = |quarters| at(quarters + 4 * layout_ms);
    let value = |name: &str| match name {
        "IntendedVsync" | "Vsync" => at(0),
        "HandleInputStart" => at(1),
        "AnimationStart" => at(3),
        "PerformTraversalsStart" => at(6),
        "DrawStart" => laid_out(6),
        "SyncQueued" => laid_out(10),
        "SyncStart" => laid_out(11),
        "IssueDrawCommandsStart" => laid_out(13),
        "SwapBuffers" => laid_out(20),
        "SwapBuffersCompleted" => laid_out(22),
        "FrameCompleted" | "GpuCompleted" => laid_out(24),
        "FrameDeadline" => at(40),
        "OldestInputEvent" => i64::MAX,
        "FrameStartTime" => at(1),
        "FrameInterval" => 8_333_333,
        "Flags" => 0,
        _ => -1,
    };
    header
        .split_terminator(',')
        .map(|name| format!("{},", value(name)))
        .collect::<String>()
        + "\n"
}

/// Every tenth frame is late.
fn table(header: &str, numbers: std::ops::Range<i64>) -> String {
    let rows: String = numbers
        .map(|number| row(header, number, if number % 10 == 9 { 7 } else { 1 }))
        .collect();
    format!("---PROFILEDATA---\n{header}\n{rows}---PROFILEDATA---\n")
}

fn window(name: &str, visibility: u8, tables: &str) -> String {
    format!("\t{name}/android.view.ViewRootImpl@1a (visibility={visibility})\n{tables}\n")
}

fn dump_of(windows: &str) -> String {
    format!(
        "** Graphics info for pid 7 [com.example] **\n\nProfile data in ms:\n\n{windows}\
         View hierarchy:\n\n  Dialog/android.view.ViewRootImpl@1a\n  130 views, 120,86 kB of display lists\n"
    )
}

pub fn dump(numbers: std::ops::Range<i64>) -> String {
    dump_of(&window("com.example/Main", 0, &table(NEWEST, numbers)))
}

pub fn counts(report: &Value) -> Vec<(u64, u64)> {
    let of = |window: &Value| {
        (
            window["frames"].as_u64().unwrap(),
            window["janky"].as_u64().unwrap(),
        )
    };
    report["windows"]
        .as_array()
        .unwrap()
        .iter()
        .map(of)
        .collect()
}

fn read(text: impl AsRef<[u8]>) -> Value {
    piped("frames --format json", text).json()
}

#[test]
fn a_frame_is_judged_by_its_own_deadline_and_blamed_on_its_longest_stage() {
    let report = read(dump(0..100));
    assert_eq!(
        (counts(&report), &report["skipped_rows"]),
        (vec![(100, 10)], &json!(0))
    );
    let window = &report["windows"][0];
    assert_eq!(window["name"], "com.example/Main");
    assert_eq!(
        window["percentiles_ms"],
        json!({"p50": 6.75, "p90": 12.75, "p95": 12.75, "p99": 12.75})
    );
    let worst = json!({"frame": 10, "elapsed_ms": 13.0, "budget_ms": 10.0, "stage": "layout", "stage_ms": 7.0});
    assert_eq!(window["worst_frames"][0], worst);
}

#[test]
fn the_mislabelled_pair_gives_the_same_refresh_rate() {
    let right = dump(0..20);
    let report = read(right.replace(
        "FrameStartTime,FrameInterval",
        "FrameInterval,FrameStartTime",
    ));
    assert_eq!(report["windows"][0]["refresh_hz"], 120.0);
    assert_eq!(report, read(right));
}

#[test]
fn old_dumps_get_an_inferred_or_given_rate() {
    let old = table(OLD, 0..100);
    let inferred = read(&old);
    assert_eq!(
        (counts(&inferred), &inferred["windows"][0]["refresh_hz"]),
        (vec![(100, 10)], &json!(120.0))
    );
    assert_eq!(
        counts(&piped("frames --format json --refresh-rate 60", &old).json()),
        [(100, 0)]
    );
    piped("frames", table(OLD, 0..1))
        .exited(0)
        .says("60 Hz is assumed");
}

#[test]
fn tsv_has_the_columns_of_each_form() {
    let tsv =
        |tables: &str| piped("frames --format tsv", dump_of(&window("a/B", 0, tables))).stdout;
    let plain = "start\tinput\tanimations\ttraversals\tdraw\tsync\tgpu\n0.25\t0.5\t0.75\t1\t1.25\t0.5\t2.75\n";
    assert_eq!(
        [tsv(&table(OLD, 0..1)), tsv(&table(NEWEST, 0..1))],
        [plain, plain]
    );
    assert_eq!(
        tsv("\tDraw\tProcess\tExecute\n\t0,70\t2,47\t0,43\n"),
        "draw\tprocess\texecute\n0.70\t2.47\t0.43\n"
    );
    let legacy = "\tDraw\tPrepare\tProcess\tExecute\n\t3.75\t0.51\t1.76\t1.01\n";
    assert_eq!(
        tsv(legacy),
        "draw\tprepare\tprocess\texecute\n3.75\t0.51\t1.76\t1.01\n"
    );
    // The legacy table holds only the later frame.
    let both = "start\tinput\tanimations\ttraversals\tdraw\tsync\tprocess\texecute\n\
        0.25\t0.5\t0.75\t1\t1.25\t0.5\t1.75\t1\n0.25\t0.5\t0.75\t1\t1.25\t0.51\t1.76\t1.01\n";
    assert_eq!(tsv(&format!("{legacy}\n{}", table(OLD, 0..2))), both);
}

#[test]
fn hidden_windows_are_left_out_until_asked_for() {
    let text = dump_of(
        &(window("a/Main", 0, &table(NEWEST, 0..10)) + &window("Dialog", 8, &table(NEWEST, 0..5))),
    );
    let chosen =
        |flags: &str| counts(&piped(&format!("frames --format json{flags}"), &text).json());
    assert_eq!(
        [
            chosen(""),
            chosen(" --all-windows"),
            chosen(" --window dialog")
        ],
        [vec![(10, 1)], vec![(10, 1), (5, 0)], vec![(5, 0)]]
    );
    piped("frames", &text).exited(0).says("hidden windows: 5");
    piped("frames --window nope", &text)
        .exited(1)
        .says("a/Main");

    let left = dump_of(&window("a/Main", 8, &table(NEWEST, 0..10)));
    assert_eq!(
        counts(&piped("frames --format json", &left).json()),
        [(10, 1)]
    );
    piped("frames --format html", &left)
        .exited(0)
        .says("a/Main (hidden)");
}

#[test]
fn the_user_is_no_part_of_the_package_and_a_frozen_app_is_named() {
    let header = "** Graphics info for pid 7 [org.acme.shop] (user 10) **\n";
    let counted = format!("{header}\nTotal frames rendered: 50\nJanky frames: 5 (10.00%)\n");
    let report = piped("frames --format json", &counted).json();
    assert_eq!(report["processes"][0]["package"], "org.acme.shop");
    let pasted = piped("frames --format json", counted.replace(' ', "\u{a0}"));
    assert_eq!(pasted.json(), report);
    let frozen = format!("{header}  Skipped: process is frozen\n");
    let advice = "org.acme.shop was frozen in the background; bring it to the foreground";
    piped("frames", &frozen).exited(1).says(advice);
    piped("frames", &(frozen + &counted)).exited(0).says(advice);
}

#[test]
fn overlapping_polls_count_each_frame_once_in_any_order() {
    let finished = row(NEWEST, 119, 7);
    let mut cells: Vec<_> = finished.split(',').collect();
    cells[22] = "0";
    let scratch = Scratch::new();
    scratch
        .write("a", dump(0..120).replace(&finished, &cells.join(",")))
        .write("b", dump(80..200));
    assert_eq!(scratch.json("frames a")["skipped_rows"], 1);
    assert_eq!(scratch.json("frames b a a"), read(dump(0..200)));
}

#[test]
fn the_way_a_dump_was_saved_makes_no_difference() {
    let text = dump(0..20);
    let mut forms = as_saved(&text);
    forms.push(
        format!(
            "$ adb shell dumpsys gfxinfo com.example framestats\n{}",
            text.replace(",\n", "\n\n")
        )
        .into(),
    );
    forms.push(text.replace(',', ";").into());
    forms
        .into_iter()
        .for_each(|form| assert_eq!(read(form), read(&text)));
}

#[test]
fn junk_and_cut_rows_are_counted_never_read() {
    let (text, good) = (dump(0..20), row(NEWEST, 3, 1));
    let mut cells: Vec<_> = good.split(',').collect();
    cells[19] = "90000000000000000";
    for junk in [&cells.join(","), "0,1,2\n", "0,x,\n", "a log line\n"] {
        let report = read(text.replace(&good, junk));
        assert_eq!(
            (counts(&report), &report["skipped_rows"]),
            (vec![(19, 2)], &json!(1)),
            "{junk}"
        );
    }
    let cut = read(&text[..text.find(&good).unwrap() + 60]);
    assert_eq!(
        (counts(&cut), &cut["skipped_rows"]),
        (vec![(3, 0)], &json!(1))
    );
    let cut = read("Draw\tProcess\tExecute\n1.00\t2.00\t3.00\n1.00\t2.00\t3");
    assert_eq!(
        (counts(&cut), &cut["skipped_rows"]),
        (vec![(1, 0)], &json!(1))
    );
    for copy in damaged(text.as_bytes(), 40) {
        assert!(matches!(
            piped("frames --format html", copy).code,
            Some(0 | 1)
        ));
    }
}

#[test]
fn what_is_not_understood_is_an_error_that_names_the_cause() {
    piped("frames", "hello\n")
        .exited(1)
        .says("no frame timings found");
    piped("frames", "No process found for: com.example\n")
        .exited(1)
        .says("is it connected, and the app running?");
    piped("frames", row(OLD, 0, 1)).exited(1).says("no header");
    piped("frames", table(OLD, 0..3).replace("DrawStart", "Draw"))
        .exited(1)
        .says("no DrawStart column");
    piped("frames", format!("{OLD}\n1,2,3\n"))
        .exited(1)
        .says("none of the 1 rows could be read");
}

#[test]
fn gates_hold_the_janky_share_to_a_limit_or_a_baseline() {
    let scratch = Scratch::new();
    scratch
        .write("before", dump(0..9))
        .write("after", dump(0..100))
        .write("none", dump(0..0));
    scratch
        .run("frames after --fail-above 10%")
        .exited(0)
        .says("10 (10.0%)");
    scratch
        .run("frames after --fail-above 9.9")
        .exited(3)
        .says("over the limit of 9.9%");
    scratch
        .run("frames after --baseline before --fail-rise 10")
        .exited(0)
        .says("+10.0 points");
    scratch
        .run("frames after --baseline before --fail-rise 5")
        .exited(3)
        .says("rose by 10.00 points");
    scratch
        .run("frames none")
        .exited(0)
        .says("No single frames are listed");
    scratch
        .run("frames none --fail-above 5")
        .exited(1)
        .says("no frames to hold against");
}

#[test]
fn pages_draw_each_frame_and_keep_names_as_text() {
    let text = dump_of(&window("<script>|\x1b[2J", 0, &table(NEWEST, 0..30)));
    let html = piped("frames --format html", &text).stdout;
    assert_eq!(
        (
            html.matches("<title>Frame ").count(),
            html.matches("<circle").count()
        ),
        (1 + 30, 3)
    );
    assert!(
        html.contains("&lt;script&gt;")
            && !html.contains("<script")
            && html.contains("class=\"limit\" d=\"M")
    );
    piped("frames --format markdown", &text)
        .exited(0)
        .says(r"\<script\>\|");
    piped("frames", &text).exited(0).says(r"\u{1b}[2J");
    piped("frames --format html", dump(0..2500))
        .exited(0)
        .says("the worst of 3 frames");
}

#[test]
#[ignore = "needs the public samples: run scripts/test"]
fn public_dump_that_holds_all_its_frames_gives_the_devices_own_figures() {
    let scratch = Scratch::new();
    scratch.samples(&["gfxinfo/a14-23col-complete.txt"]);
    let report = scratch.json("frames a14-23col-complete.txt --all-windows");
    assert_eq!(counts(&report), [(86, 9)]);
    for field in ["frames", "janky", "histogram"] {
        assert_eq!(report["windows"][0][field], report["device"][field]);
    }
}

#[test]
#[ignore = "needs the public samples: run scripts/test"]
fn public_dumps_of_every_layout_are_read_whole() {
    let scratch = Scratch::new();
    for (name, frames) in [
        ("a4-legacy3col", 128),
        ("a6-14col-fragment", 3),
        ("a9-legacy4col", 120),
        ("a10-16col-fragment", 2),
        ("a11-17col-fragment", 3),
        ("a13-23col-bom", 120),
        ("23col-sentinels-fragment", 3),
        ("a16-24col-fragment", 2),
    ] {
        scratch.samples(&[&format!("gfxinfo/{name}.txt")]);
        let report = scratch.json(&format!("frames {name}.txt {name}.txt"));
        assert_eq!(
            (counts(&report)[0].0, &report["skipped_rows"]),
            (frames, &json!(0)),
            "{name}"
        );
    }
    scratch.samples(&["gfxinfo/summary-only.txt"]);
    let report = scratch.json("frames summary-only.txt");
    assert_eq!(
        (
            counts(&report),
            &report["device"]["frames"],
            &report["device"]["janky"]
        ),
        (vec![], &json!(21), &json!(4))
    );
    scratch
        .run("frames summary-only.txt --fail-above 19")
        .exited(3)
        .says("19.05%");
}

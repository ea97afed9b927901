//! Recordings that are packed, joined, cut or corrupt.

use crate::recordings::{ASYNC, JDK};
use crate::support::*;
use crate::total;
use std::io::{Cursor, Write};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn lz4(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn converted(bytes: &[u8]) -> Finished {
    Scratch::new().run_with_input("convert -", bytes)
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn packing_changes_nothing() {
    for plain in [&ASYNC[..], b"a;b 1\na;c 2\n"] {
        let expected = converted(plain).stdout;
        let (start, end) = plain.split_at(plain.len() / 2);
        for packed in [
            gzip(plain),
            [gzip(start), gzip(end)].concat(),
            lz4(plain),
            [lz4(start), lz4(end)].concat(),
            zip(&[
                ("a.jfr", plain),
                ("__MACOSX/._a.jfr", b"x"),
                ("README", b"x"),
            ]),
        ] {
            let ran = converted(&packed);
            assert_eq!((&*ran.stderr, &ran.stdout), ("", &expected));
        }
    }
    let two = zip(&[("a.jfr", &ASYNC), ("b.jfr", &ASYNC)]);
    assert_has(&converted(&two).stderr, "holds 2 files");
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn joined_writers_add_up_on_one_scale() {
    let [fine, coarse] = [&ASYNC, &JDK].map(|bytes| total(&converted(bytes).stdout));
    let ran = converted(&[&ASYNC[..], &JDK, &ASYNC].concat());
    assert_eq!(total(&ran.stdout), 2 * fine + 2 * coarse);
    assert_has(&ran.stderr, "counts are rescaled to 5 ms");
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn what_is_whole_is_kept_and_the_rest_is_reported() {
    let whole = converted(&ASYNC).stdout;
    let half = &ASYNC[..ASYNC.len() / 2];
    // As async-profiler leaves a chunk when its JVM is killed.
    let mut unfinished = ASYNC.to_vec();
    unfinished[8..32].fill(0);
    unfinished[12] = 0x40;
    let mut broken = ASYNC.to_vec();
    broken[68..200].fill(0);
    for (tail, warning) in [
        (
            half,
            "the recording is cut short; only what comes before byte",
        ),
        (&ASYNC[..30], "cut short"),
        (&unfinished, "the profiler was not stopped"),
        (&broken, "is damaged"),
    ] {
        let ran = converted(&[&ASYNC[..], tail].concat());
        assert_eq!((ran.code, &ran.stdout), (Some(0), &whole));
        assert_has(&ran.stderr, warning);
        let alone = converted(tail);
        assert_eq!((alone.code, &*alone.stdout), (Some(1), ""));
        assert_has(&alone.stderr, warning.split(';').next().unwrap());
    }
    for pack in [gzip, lz4] {
        let second = pack(&ASYNC);
        let ran = converted(&[&pack(&ASYNC), &second[..second.len() / 2]].concat());
        assert_eq!(ran.stdout, whole, "{}", ran.stderr);
        assert_has(&ran.stderr, "cut short");
    }
}

#[test]
fn lz4_that_is_cut_between_blocks_says_so() {
    let whole = lz4(b"a;b 1\n");
    for missing in 1..=4 {
        let ran = converted(&whole[..whole.len() - missing]);
        assert_eq!(ran.stdout, "a;b 1\n");
        assert_has(&ran.stderr, "cut short");
    }
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn constant_pools_that_end_early_are_damage() {
    let mut shifted = ASYNC.to_vec();
    let mut at = u64::from_be_bytes(*ASYNC[16..].first_chunk().unwrap()) as usize;
    // The count of pools follows the size, type, start, duration, link and flags.
    for _ in 0..6 {
        at += 1 + ASYNC[at..].iter().take_while(|byte| **byte > 0x7f).count();
    }
    shifted[at] -= 1;
    assert_has(&converted(&shifted).stderr, "don't fill their stated size");
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn a_chunk_that_the_jdk_is_still_writing_is_read() {
    let mut live = JDK.to_vec();
    live[64] = 3;
    live.extend([7; 100]);
    let ran = converted(&live);
    assert_eq!(ran.stdout, converted(&JDK).stdout);
    assert_has(&ran.stderr, "unfinished");
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn limits_refuse_with_their_value() {
    let mut huge = ASYNC.to_vec();
    huge[8] = 0x7f;
    assert_has(&converted(&huge).stderr, "limit of 1 GiB");
    assert_has(&converted(&gzip(&vec![0; 1 << 20])).stderr, "binary format");
    assert_has(
        &converted(&vec![b'a'; 17 << 20]).stderr,
        "line 1 is longer than the limit",
    );
    let stack = |depth: usize| format!("{}a 1\n", "a;".repeat(depth - 1));
    assert_eq!(converted(stack(65_536).as_bytes()).stdout, stack(65_536));
    assert_has(
        &converted(stack(65_537).as_bytes()).stderr,
        "limit of 65536 frames",
    );
}

#[test]
#[ignore = "needs JDKs and profilers: run scripts/test"]
fn corruption_gives_a_result_or_an_error() {
    let mut seed = 1u64;
    let mut random = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % below
    };
    let mut damaged = 0;
    for _ in 0..60 {
        let mut bytes = ASYNC.to_vec();
        for _ in 0..1 + random(12) {
            bytes[random(ASYNC.len())] = [0, 0x7f, 0x80, 0xff][random(4)];
        }
        let ran = Scratch::new().run_with_input("hot -", &bytes);
        assert!(matches!(ran.code, Some(0 | 1)), "{}", ran.stderr);
        damaged += usize::from(ran.stderr.contains("damaged"));
    }
    assert!(damaged > 0);
}

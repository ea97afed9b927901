//! Dex files are assembled by smali, and their names checked against `dexdump`. The binary
//! profiles for them are constructed here; those of the public sample are the Android Gradle
//! plugin's.

use crate::inputs::{as_saved, damaged, piped, zlib};
use crate::support::Scratch;
use serde_json::json;
use std::io::{Cursor, Write};

const MAIN: &str = ".class public Lapp/Main;
.super Ljava/lang/Object;
.field private count:I
.method public constructor <init>()V
    .registers 1
    invoke-direct {p0}, Ljava/lang/Object;-><init>()V
    return-void
.end method
.method public native größe([[JLapp/a;)Ljava/lang/String;
.end method
.method public native run()V
.end method
.method public native run(I)V
.end method
";
const RENAMED: &str = ".class public Lapp/a;
.super Ljava/lang/Object;
.method public native a(Lapp/a;)V
.end method
.method public static native b()V
.end method
";
const MAPPING: &str = "# compiler: R8
app.Main -> app.Main:
    int count -> count
app.data.Store -> app.a:
    1:4:int app.Util.twice(int):7:7 -> a
    1:4:void merge(app.data.Store):20 -> a
    5:6:void merge(app.data.Store):21:22 -> a
    void clear(boolean) -> b
      # {\"id\":\"com.android.tools.r8.residualsignature\",\"signature\":\"()V\"}
";
/// What both constructed profiles mean.
const RULES: &str = "Lapp/Main;
HSLapp/Main;-><init>()V
PLapp/Main;->größe([[JLapp/a;)Ljava/lang/String;
HLapp/Main;->run(I)V
Lapp/a;
HSPLapp/a;->a(Lapp/a;)V
";
/// The methods of `classes.dex` in its order, the last one only referred to, and their flags.
const FLAGS: [u8; 7] = [3, 4, 0, 1, 7, 0, 0];

fn app() -> Scratch {
    static DEX: std::sync::OnceLock<Vec<u8>> = std::sync::OnceLock::new();
    let dex = DEX.get_or_init(|| {
        let scratch = Scratch::new();
        scratch
            .write("Main.smali", MAIN)
            .write("a.smali", RENAMED)
            .tool("smali", "assemble -o out.dex Main.smali a.smali");
        scratch.read("out.dex")
    });
    let scratch = Scratch::new();
    scratch
        .write("classes.dex", dex)
        .write("mapping.txt", MAPPING)
        .write("rules.txt", RULES);
    scratch
        .write("010.prof", version_010(dex, &FLAGS))
        .write("015.prof", version_015(dex, &FLAGS));
    scratch
}

fn u16s(values: &[usize]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| (*value as u16).to_le_bytes())
        .collect()
}

fn u32s(values: &[usize]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| (*value as u32).to_le_bytes())
        .collect()
}

fn bitmap(flags: &[u8]) -> Vec<u8> {
    let bits: Vec<_> = [2, 4]
        .iter()
        .flat_map(|flag| flags.iter().map(move |flags| flags & flag != 0))
        .collect();
    bits.chunks(8)
        .map(|byte| {
            byte.iter()
                .rfold(0, |value, bit| value << 1 | u8::from(*bit))
        })
        .collect()
}

/// Each hot method gets two inline caches: a megamorphic one, and one with `types`.
fn hot_methods(flags: &[u8], types: &[u8]) -> Vec<u8> {
    let (mut bytes, mut last) = (Vec::new(), 0);
    for index in (0..flags.len()).filter(|index| flags[*index] & 1 == 1) {
        bytes.extend([&u16s(&[index - last, 2, 0])[..], &[7], &u16s(&[4]), types].concat());
        last = index;
    }
    bytes
}

/// `Lapp/Main;` and `Lapp/a;`, which follow `I` among the types.
const CLASS_STEPS: [usize; 2] = [1, 1];

fn version_010(dex: &[u8], flags: &[u8]) -> Vec<u8> {
    let hot = hot_methods(flags, &[1, 0, 2, 1, 0, 2, 0]);
    let header = [
        u16s(&[11, 2]),
        u32s(&[hot.len(), crc32fast::hash(dex) as usize, flags.len()]),
        b"classes.dex".into(),
    ];
    let body = [header.concat(), hot, u16s(&CLASS_STEPS), bitmap(flags)].concat();
    [
        b"pro\x00010\0\x01".into(),
        u32s(&[body.len(), zlib(&body).len()]),
        zlib(&body),
    ]
    .concat()
}

fn version_015(dex: &[u8], flags: &[u8]) -> Vec<u8> {
    let types = usize::from(dex[0x40]);
    let dex_files = [
        u16s(&[1]),
        u32s(&[crc32fast::hash(dex) as usize, types, flags.len()]),
        u16s(&[8]),
        b"base.apk".into(),
    ]
    .concat();
    let classes = [u16s(&[0, 2]), u16s(&CLASS_STEPS)].concat();
    let methods = [
        u16s(&[7]),
        bitmap(flags),
        hot_methods(flags, &[2, 1, 0, 1, 0]),
    ]
    .concat();
    let methods = [u16s(&[0]), u32s(&[methods.len()]), methods].concat();
    let sections = [
        (0, dex_files, 0),
        (2, classes, 0),
        (3, zlib(&methods), methods.len()),
        (4, vec![9; 5], 0),
    ];
    let (mut table, mut offset) = (u32s(&[sections.len()]), 12 + 16 * sections.len());
    for (kind, bytes, inflated) in &sections {
        table.extend(u32s(&[*kind, offset, bytes.len(), *inflated]));
        offset += bytes.len();
    }
    [
        b"pro\x00015\0".into(),
        table,
        sections.map(|(_, bytes, _)| bytes).concat(),
    ]
    .concat()
}

fn zip(scratch: &Scratch, name: &str, entries: &[(&str, &str)]) {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (entry, file) in entries {
        archive
            .start_file(*entry, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(&scratch.read(file)).unwrap();
    }
    scratch.write(name, archive.finish().unwrap().into_inner());
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn every_container_shows_the_same_rules() {
    let app = app();
    zip(
        &app,
        "app.apk",
        &[
            ("assets/dexopt/baseline.prof", "010.prof"),
            ("classes.dex", "classes.dex"),
        ],
    );
    let in_bundle = "BUNDLE-METADATA/com.android.tools.build.profiles/baseline.prof";
    zip(
        &app,
        "app.aab",
        &[
            (in_bundle, "010.prof"),
            ("base/dex/classes.dex", "classes.dex"),
        ],
    );
    zip(&app, "app.dm", &[("primary.prof", "015.prof")]);
    for input in [
        "rules.txt",
        "010.prof --dex classes.dex",
        "015.prof --dex app.aab",
        "app.dm --dex app.apk",
        "app.apk",
        "app.aab",
    ] {
        let ran = app.run(&format!("art-profile show {input}"));
        assert_eq!(ran.stdout, RULES, "{input}: {}", ran.stderr);
    }
    assert_eq!(
        piped("art-profile show -", app.read("app.apk")).stdout,
        RULES
    );
    as_saved(RULES)
        .into_iter()
        .for_each(|form| assert_eq!(piped("art-profile show -", form).stdout, RULES));
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn a_profile_of_a_bare_dex_file_knows_it_by_the_checksum_in_its_header() {
    let app = app();
    let (dex, mut profile) = (app.read("classes.dex"), app.read("015.prof"));
    let in_archive = crc32fast::hash(&dex).to_le_bytes();
    let at = memchr::memmem::find(&profile, &in_archive).unwrap();
    profile[at..at + 4].copy_from_slice(&dex[8..12]);
    app.write("bare.prof", profile);
    assert_eq!(
        app.run("art-profile show bare.prof --dex classes.dex")
            .stdout,
        RULES
    );
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn names_are_those_of_dexdump() {
    let app = app();
    let listing = app.tool("dexdump", "classes.dex");
    let quoted = |line: &str| line.split('\'').nth(1).unwrap().to_owned();
    let (mut expected, mut class, mut name) = (Vec::new(), String::new(), String::new());
    for line in listing.lines().map(str::trim) {
        match line.split(' ').next().unwrap() {
            "Class" if line.contains("descriptor") => class = quoted(line),
            "name" => name = quoted(line),
            "type" if line.contains('(') => {
                expected.push(format!("H{class}->{name}{}", quoted(line)))
            }
            _ => {}
        }
    }
    expected.sort();
    assert_eq!(expected.len(), 6);
    app.write("all.txt", "HL**;->**(**)**");
    assert_eq!(
        app.json("art-profile show all.txt --dex classes.dex")["rules"],
        json!(expected)
    );
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn without_its_dex_a_binary_profile_gives_counts() {
    let app = app();
    let shown = app.json("art-profile show 015.prof");
    let counts = [
        "classes",
        "methods",
        "hot",
        "startup",
        "post_startup",
        "rules",
    ]
    .map(|field| &shown[field]);
    assert_eq!(json!(counts), json!([2, 4, 3, 2, 2, null]));
    app.run("art-profile contains 015.prof app.Main.run")
        .exited(1)
        .says("add --dex");
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn wrong_files_are_refused_by_name() {
    let app = app();
    app.write("other.prof", version_010(b"other code", &FLAGS));
    app.run("art-profile show other.prof --dex classes.dex")
        .exited(1)
        .says("give --dex all the code of the same build");
    piped("art-profile show -", b"pro\x00005\0\0")
        .exited(1)
        .says("version 005 (Android 8.0) is not supported");
    piped("art-profile show -", b"prm\x00002\0")
        .exited(1)
        .says("give the .prof");
    piped("art-profile show -", "La/A;\nHSPLa/A;->f")
        .exited(1)
        .says("line 2");
    app.run("art-profile show classes.dex")
        .exited(1)
        .says("it belongs after --dex");
    zip(&app, "debug.apk", &[("classes.dex", "classes.dex")]);
    app.run("art-profile show debug.apk")
        .exited(1)
        .says("holds no profile");
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn damaged_files_never_crash() {
    let app = app();
    for (file, line) in [
        ("010.prof", "show bad --dex classes.dex"),
        ("015.prof", "show bad --dex classes.dex"),
        ("classes.dex", "check rules.txt --dex bad"),
        (
            "mapping.txt",
            "show 010.prof --dex classes.dex --mapping bad",
        ),
    ] {
        for copy in damaged(&app.read(file), 45) {
            let ran = app.write("bad", copy).run(&format!("art-profile {line}"));
            assert!(
                matches!(ran.code, Some(0 | 1 | 3)),
                "{file}: {}",
                ran.stderr
            );
        }
    }
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn contains_joins_the_flags_of_all_matching_rules() {
    let rules = "SLapp/**;->**(**)**\nHLapp/ui/*;->draw(I)V\nLapp/ui/Chart;\n";
    let ask = |method: &str| piped(&format!("art-profile contains - {method}"), rules);
    ask("Lapp/ui/Chart;->draw(I)V")
        .exited(0)
        .says("in the profile: hot, startup\n");
    ask("app.ui.Chart.draw")
        .exited(0)
        .says("in the profile: hot, startup\n");
    ask("Lapp/ui/deep/Chart;->draw(I)V")
        .exited(0)
        .says("in the profile: startup\n");
    ask("HLapp/ui/Chart;->draw(J)V")
        .exited(3)
        .says("only as: startup");
    ask("Lapp/ui/Ch*;").exited(0).says("Lapp/ui/Chart;");
    ask("Llib/Chart;->draw(I)V")
        .exited(3)
        .says("is not in the profile");
    let app = app();
    app.run("art-profile contains 010.prof --dex classes.dex Lapp/Main;->run()V")
        .exited(3)
        .says("is not in");
    app.run("art-profile contains 010.prof --dex classes.dex --mapping mapping.txt app.data.Store.merge").exited(0).says("post-startup");
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn check_lists_stale_rules_through_a_mapping_and_gates_on_their_share() {
    let app = app();
    app.run("art-profile check rules.txt --dex classes.dex")
        .exited(0)
        .says("0 of 6 rules");
    let stale = ["HLapp/Main;->run(J)V", "HLjava/lang/Object;-><init>()V"];
    let alive = "Lapp/data/Store;\nHLapp/data/Store;->merge(Lapp/data/Store;)V\nHLapp/data/Store;->clear(Z)V\nSLapp/data/*;->**(**)**\n\
        HLapp/Main;->größe([[JLapp/data/Store;)Ljava/lang/String;\nHLapp/Util;->twice(I)I\n[Lapp/Main;\n";
    app.write("source.txt", alive.to_owned() + &stale.join("\n"));
    let check = "art-profile check source.txt --dex classes.dex --mapping mapping.txt";
    let expected = json!({"format": 1, "rules": 8, "matched": 5, "inlined": 1, "unchecked": 1, "unmatched_percent": 25.0, "unmatched": stale});
    assert_eq!(
        app.run(&format!("{check} --format json")).exited(3).json(),
        expected
    );
    assert_eq!(
        ["", " --fail-above 24%", " --fail-above 25%"]
            .map(|gate| app.run(&format!("{check}{gate}")).code.unwrap()),
        [3, 3, 0]
    );
    app.run("art-profile check source.txt --dex classes.dex")
        .exited(3)
        .says("with --mapping");
    app.run("art-profile check source.txt")
        .exited(2)
        .says("needs --dex");
}

#[test]
#[ignore = "needs smali: run scripts/test"]
fn diff_compares_meaning_not_spelling() {
    let app = app();
    app.run("art-profile diff 010.prof 015.prof --fail-on-change")
        .exited(0)
        .says("mean the same");
    app.run("art-profile diff rules.txt 015.prof --dex classes.dex --fail-on-change")
        .exited(0)
        .says("mean the same");
    app.write(
        "a",
        "HSLa/A;->f()V\nSLb/**;->**(**)**\nLa/Gone;\nHLa/A;->g()V\n",
    );
    app.write("b", "# new\nSLb/B;->f()V\nSLa/A;->f()V\nSLb/**;->**(**)**\nHLa/A;->f()V\nHPLa/A;->g()V\nLa/New;\n");
    let difference = app.json("art-profile diff a b");
    let changed = json!([{"method": "La/A;->g()V", "before": "H", "after": "HP"}]);
    assert_eq!(
        json!([
            difference["added"],
            difference["removed"],
            difference["changed"]
        ]),
        json!([["La/New;"], ["La/Gone;"], changed])
    );
    assert_eq!(
        ["", " --fail-on-change"].map(|gate| app
            .run(&format!("art-profile diff a b{gate}"))
            .code
            .unwrap()),
        [0, 3]
    );
    app.write("other.prof", version_010(b"other code", &FLAGS));
    app.run("art-profile diff 010.prof other.prof")
        .exited(1)
        .says("for different code");
}

#[test]
#[ignore = "needs the public samples: run scripts/test"]
fn public_binary_profiles_agree_with_their_rule_text() {
    let scratch = Scratch::new();
    let names = ["baseline.prof", "api28.dm", "api31.dm", "combined-prof.txt"];
    for name in names {
        scratch.samples(&[&format!("art-profile/signalnoise/{name}")]);
    }
    let text = scratch.json("art-profile show combined-prof.txt");
    assert_eq!(text["rules"].as_array().unwrap().len(), 1033);
    for name in &names[..3] {
        let shown = scratch.json(&format!("art-profile show {name}"));
        for field in ["classes", "methods", "hot", "startup", "post_startup"] {
            assert_eq!(shown[field], text[field], "{name}");
        }
        scratch
            .run(&format!("art-profile diff baseline.prof {name}"))
            .exited(0)
            .says("mean the same: 1,033 rules");
    }
}

#[test]
#[ignore = "needs the sample's compiled code, which is not kept: set GPROF_TEST_SAMPLE_DEX"]
fn public_binary_profiles_are_named_by_their_dex() {
    let scratch = Scratch::new();
    let dex = std::env::var_os("GPROF_TEST_SAMPLE_DEX").expect("GPROF_TEST_SAMPLE_DEX is not set");
    scratch.write("classes.dex", std::fs::read(dex).unwrap());
    let rules = |name: &str, more: &str| {
        scratch.samples(&[&format!("art-profile/signalnoise/{name}")]);
        scratch.json(&format!("art-profile show {name} {more}"))["rules"].take()
    };
    let text = rules("combined-prof.txt", "");
    for name in ["baseline.prof", "api28.dm", "api31.dm"] {
        assert_eq!(rules(name, "--dex classes.dex"), text);
    }
}

#[test]
#[ignore = "needs the public samples: run scripts/test"]
fn public_wildcards_cover_what_the_android_gradle_plugin_expanded_them_to() {
    let scratch = Scratch::new();
    scratch.samples(&[
        "art-profile/signalnoise/merged-prof.txt",
        "art-profile/signalnoise/expanded-prof.txt",
        "art-profile/art-boot-image-profile.txt",
    ]);
    let difference = scratch.json("art-profile diff merged-prof.txt expanded-prof.txt");
    assert_eq!(
        json!([
            difference["added"],
            difference["changed"],
            difference["unchanged"]
        ]),
        json!([[], [], 1394])
    );
    assert_eq!(
        scratch
            .run("art-profile show art-boot-image-profile.txt")
            .stdout
            .lines()
            .count(),
        13_376
    );
}

"""Every kind of file that gprof reads: a small one to damage, a large one, and the commands that read it."""

import gzip
import json
import os
import shutil
import subprocess
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import android_files as android

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
GRADLE = TOOLS / "gradle-9.3.1"
STORED = ".profiles/gradle-profile-1"
MB = 1_000_000

CONFIG = b"""async_profiler_parameters = ["-e", "cpu", "-i", "5ms"]
profiler_output_location = ".profiles"
backend = "auto"
keep = 100
keep_size = "1GB"
[sanitize]
keep = ["org.gradle.internal.execution.steps.*"]
drop = [%s]
"""


@dataclass
class Case:
    name: str
    file: str
    small: bytes
    large: Callable[[], bytes]
    # The first is also run on the large file. `{}` is the file.
    commands: list[str]
    # What else the commands need.
    beside: dict[str, bytes] = field(default_factory=dict)
    # Whether the format shows any cut, so that gprof must say something of it.
    shows_cuts: bool = True


def record(gprof: Path, folder: Path) -> None:
    """Two builds of the sample project: the first with async-profiler, the second with Flight Recorder."""
    project = folder / "sample"
    shutil.copytree(ROOT / "fixtures/sample", project, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".profiles"))
    homes = {name: str(folder / name) for name in ["GRADLE_USER_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"]}
    environment = {**os.environ, **homes, "JAVA_HOME": str(GRADLE / "lib/jvm")}
    gradle = str(GRADLE / "bin/gradle")
    try:
        for backend in ["async-profiler", "jfr"]:
            command = [str(gprof), "run", "--", gradle, "--quiet", "clean", "assemble"]
            subprocess.run(command, cwd=project, env={**environment, "GPROF_BACKEND": backend}, check=True)
        subprocess.run([gprof, "trend"], cwd=project, env=environment, stdout=subprocess.DEVNULL, check=True)
        subprocess.run([gprof, "share", "--key", "../key", "-o", "shared.zip"], cwd=project, env=environment, check=True)
    finally:
        subprocess.run([gradle, "--quiet", "--stop"], cwd=project, env=environment, check=True)


def repeated(content: bytes, size: int) -> bytes:
    return content * (size // len(content) + 1)


def lz4(content: bytes) -> bytes:
    """A frame of stored blocks, without checksums."""
    blocks = (content[at : at + 65536] for at in range(0, len(content), 65536))
    body = b"".join(android.words("I", len(block) | 1 << 31) + block for block in blocks)
    return b"\x04\x22\x4d\x18\x60\x40\x82" + body + bytes(4)


def longer_timeline(timeline: bytes, size: int) -> bytes:
    """The same build over and over, with other ids and names."""
    records = [json.loads(line) for line in timeline.splitlines()]
    repeats = [(kind, record[kind]) for record in records for kind in ["operation", "wait"] if kind in record]
    step = max(one.get("id", 0) for _, one in repeats) + 1
    lines = []
    for copy in range(1, size // len(json.dumps(repeats)) + 1):
        for kind, one in repeats:
            moved = {key: one[key] + copy * step for key in ["id", "parent", "origin"] if key in one}
            moved |= {key: one[key] + copy for key in ["start_ms", "end_ms"]}
            moved |= {key: f":copy{copy}{one[key]}" for key in ["name", "target"] if one.get(key, "")[:1] == ":"}
            lines.append(json.dumps({kind: one | moved}) + "\n")
    return timeline + "".join(lines).encode()


def profile_cases(recorded: Path) -> list[Case]:
    build = {f"{STORED}.{kind}": (recorded / f"{STORED}.{kind}").read_bytes() for kind in ["jfr", "timeline", "details"]}
    jfr, timeline, details = build.values()
    jdk = (recorded / ".profiles/gradle-profile-2.jfr").read_bytes()
    collapsed = (recorded / f"{STORED}.collapsed").read_bytes()
    few_lines = b"".join(collapsed.splitlines(keepends=True)[::20])
    stacks = ["report {} --format html", "hot {} --format json", "sanitize {}", "diff {} {} --format json"]
    stacks += [f"convert {{}} --to {to}" for to in ["collapsed", "svg", "html", "pprof", "speedscope", "perfetto"]]
    events = [*stacks, "gc {} --format json", "hot {} --method Thread.run"]
    stored = [f"report 1 --format {form}" for form in ["html", "text", "json", "markdown"]]
    stored += ["list", "gc 1 --format html", "sanitize", "diff 1 1", "convert 1 --to pprof", "share 1"]
    stored += ["why 1 --format json", "what-if 1 --cores 8 --format json", "trend --format json"]
    packings: dict[str, Callable[[bytes], bytes]] = {
        "gzip": lambda content: gzip.compress(content, 1),
        "zip": lambda content: android.zipped({"in.jfr": content}),
        "lz4": lz4,
    }

    def packed(name: str) -> Case:
        pack = packings[name]
        return Case(f"JFR in {name}", "in.jfr", pack(jfr), lambda: pack(repeated(jfr, 60 * MB)), events)

    def config(rules: int) -> bytes:
        return CONFIG % b", ".join(b'"com.acme.Retry%d.*"' % n for n in range(rules))

    def part(kind: str, small: bytes, large: Callable[[], bytes], shows_cuts: bool) -> Case:
        return Case(f"a build's .{kind}", f"{STORED}.{kind}", small, large, stored, build, shows_cuts)

    return [
        Case("JFR of async-profiler", "in.jfr", jfr, lambda: repeated(jfr, 60 * MB), events),
        Case("JFR of the JDK", "in.jfr", jdk, lambda: repeated(jdk, 60 * MB), events),
        *map(packed, packings),
        Case("collapsed", "in.txt", few_lines, lambda: repeated(collapsed, 350 * MB), stacks, shows_cuts=False),
        Case("collapsed in lz4", "in.lz4", lz4(few_lines), lambda: lz4(repeated(collapsed, 350 * MB)), stacks),
        part("jfr", jfr, lambda: repeated(jfr, 60 * MB), True),
        part("timeline", timeline, lambda: longer_timeline(timeline, 50 * MB), False),
        part("details", details, lambda: details + b"Note: one more\n" * 200, False),
        Case("gprof.toml", "gprof.toml", config(1), lambda: config(500), ["sanitize", "list"], build, False),
    ]


def record_cases(recorded: Path) -> list[Case]:
    """What a folder holds beside its samples, and the other files that users bring."""
    paths = [path for path in (recorded / ".profiles").rglob("*") if path.is_file() and path.suffix != ".collapsed"]
    folder = {str(path.relative_to(recorded)): path.read_bytes() for path in sorted(paths)}
    reruns = ["why 2 --format json", "why 2 --against 1", "why 1 --against 2 --format markdown", "report 2 --format html", "share 2"]
    trends = [f"trend --format {form}" for form in ["json", "text", "html"]]
    trends += [f"push --all --dry-run --{to} http://127.0.0.1:1" for to in ["otlp", "clickhouse"]]
    latest = ".profiles/gradle-profile-2"

    def grown(file: str, key: str, more: Callable[[Any], Any]) -> Case:
        def large() -> bytes:
            whole = json.loads(folder[file])
            content = whole.get("content", whole)
            content[key] = more(content[key])
            return json.dumps(whole).encode()

        name = "a fingerprint" if ".fingerprints" in file else f"a build's {Path(file).suffix}"
        return Case(name, file, folder[file], large, reruns, folder, False)

    def renamed(copies: int) -> Callable[[dict[str, Any]], dict[str, Any]]:
        return lambda own: own | {f"{name}{copy}": value for name, value in own.items() for copy in range(copies)}

    def history(copies: int) -> bytes:
        line = json.loads(folder[".profiles/.history"].splitlines()[0])
        return b"".join(json.dumps(line | {"id": f"{n:032x}", "build": n}).encode() + b"\n" for n in range(copies))

    def scenarios(count: int) -> bytes:
        base = 'base { tasks = ["assemble"], iterations = 10, system-properties { "a.b" = 1 } }\n'
        each = '{ title = "One", apply-abi-change-to = A.java, copy-file = [{ source = a, target = b }] }'
        return (base + "".join(f"s{n} = ${{base}} {each}\n" for n in range(count))).encode()

    files = max((file for file in folder if b'"entries"' in folder[file][:20]), key=lambda file: len(folder[file]))
    archive = (recorded / "shared.zip").read_bytes()
    return [
        grown(f"{latest}.inputs", "tasks", renamed(5000)),
        grown(f"{latest}.sources", "files", renamed(5000)),
        grown(f"{STORED}.summary", "tasks", lambda own: own * 20_000),
        grown(files, "entries", lambda own: [[f"src/{n}.java", f"{n:08x}", 1] for n in range(1_000_000)]),
        Case(".history", ".profiles/.history", history(12), lambda: history(100_000), trends, folder, False),
        Case("an archive", "in.zip", archive, lambda: archive, ["report {} --format json", "why {}", "what-if {}"]),
        Case("scenarios", "in.conf", scenarios(2), lambda: scenarios(2000), ["bench --scenario-file {} --dump-scenarios"], {}, False),
    ]


def android_cases() -> list[Case]:
    def forms(command: str, *names: str) -> list[str]:
        return [f"{command} {{}} --format {name}" for name in ["json", "text", "markdown", "html", *names]]

    def text(name: str, make: Callable[[int], bytes], large: int, commands: list[str]) -> Case:
        return Case(name, "in.txt", make(3), lambda: make(large), commands, shows_cuts=False)

    def atrace_z(collections: int) -> bytes:
        return b"TRACE:\n" + zlib.compress(android.atrace(collections), 1)

    def systrace(collections: int) -> bytes:
        return b'<!DOCTYPE html>\n<script class="trace-data">\n' + android.atrace(collections) + b"</script>\n"

    code = android.dex(0, 4)
    app = {"in.dex": code, "rules.txt": android.rules(4), "in.apk": android.apk(2, 4)}
    show, check = "art-profile show {} --format json", "art-profile check rules.txt --dex"
    contains = "art-profile contains {} p0.c1.m0 --dex in.dex"
    named = [show, f"{show} --dex in.dex", "art-profile diff {} in.apk --dex in.dex", contains]

    def binary(version: str) -> Case:
        def large() -> bytes:
            return android.profile(version, [bytes([n]) for n in range(30)], 8000)

        return Case(f"ART profile {version}", "in.prof", android.profile(version, [code], 4), large, named, app)

    mapped = [f"{check} in.dex --mapping {{}}", "art-profile show in.apk --mapping {}"]
    return [
        text("gfxinfo", android.gfxinfo, 5000, forms("frames", "tsv")),
        text("logcat", android.logcat, 100_000, forms("gc")),
        text("atrace", android.atrace, 80_000, forms("gc")),
        Case("atrace -z", "in.trace", atrace_z(3), lambda: atrace_z(80_000), forms("gc")),
        text("systrace page", systrace, 80_000, forms("gc")),
        text("Perfetto", android.perfetto, 300_000, forms("gc")),
        Case("ART rules", "in.txt", android.rules(4), lambda: android.rules(170_000), named, app, False),
        binary("010"),
        binary("015"),
        Case("dex", "in.dex", code, lambda: android.dex(0, 60_000), [f"{check} {{}}"], app),
        Case("APK", "in.apk", app["in.apk"], lambda: android.apk(30, 8000), [show, f"{check} {{}}"], app),
        Case("R8 mapping", "in.txt", android.mapping(4), lambda: android.mapping(200_000), mapped, app, False),
    ]

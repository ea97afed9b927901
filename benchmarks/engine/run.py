#!/usr/bin/env python3
"""Times gprof's readers beside jfrconv, inferno and wc, on recordings of real Gradle daemons.

    cargo build --release && scripts/install-test-tools && benchmarks/engine/run.py

The first run records the daemons and builds inferno. All are kept in the work folder, which needs
4 GB while the largest inputs exist.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import record

ROOT = Path(__file__).resolve().parents[2]
MB = 1_000_000
Command = list[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:.0f} MB"


def run_once(command: Command) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed: {command}")
    return Cost(seconds, usage.ru_maxrss * 1024 / MB)


def joined(source: Path, megabytes: int) -> Path:
    """Copies of the file end to end, which both formats allow."""
    target = source.with_stem(f"joined-{megabytes}")
    with target.open("wb") as out:
        for _ in range(round(megabytes * MB / source.stat().st_size)):
            with source.open("rb") as copy:
                shutil.copyfileobj(copy, out)
        out.flush()
        os.fsync(out.fileno())
    return target


def shuffled(source: Path, target: Path, megabytes: int) -> Path:
    """Some of the file's lines, each once, in a seeded order."""
    lines = int(subprocess.check_output(["wc", "-l", source]).split()[0])
    count = round(lines * megabytes * MB / source.stat().st_size)
    subprocess.run(["shuf", f"--random-source={source.with_suffix('.jfr')}", "-n", str(count), "-o", target, source], check=True)
    return target


def total(collapsed: Path) -> int:
    with collapsed.open("rb") as lines:
        return sum(int(line.rsplit(b" ", 1)[1]) for line in lines)


@dataclass
class Bench:
    gprof: Path
    folder: Path
    runs: int

    def race(self, *commands: Command) -> list[Cost]:
        """Each command's best time and its highest peak, taking turns."""
        rounds = []
        for _ in range(self.runs):
            for stale in self.folder.glob("out-*"):
                stale.unlink()
            rounds.append([run_once(command) for command in commands])
        return [
            Cost(min(c.seconds for c in costs), max(c.megabytes for c in costs))
            for costs in zip(*rounds, strict=True)
        ]

    def to_collapsed(self, source: Path) -> Command:
        return [self.gprof, "convert", source, "-o", self.folder / "out-gprof.collapsed"]

    def to_svg(self, source: Path) -> Command:
        return [self.gprof, "convert", source, "--to", "svg"]

    def sanitize(self, source: Path) -> Command:
        return [self.gprof, "sanitize", source, "-o", self.folder / "out-clean.collapsed"]

    def against_jfrconv(self, source: Path, what: str) -> None:
        jar = record.MAVEN / "jfr-converter/4.5/jfr-converter-4.5.jar"
        theirs = self.folder / "out-jfrconv.collapsed"
        peer: Command = [record.JAVA_HOME / "bin/java", "-jar", jar, "--threads", source, theirs]
        own, other = self.race(self.to_collapsed(source), peer)
        if total(theirs) != total(self.folder / "out-gprof.collapsed"):
            raise SystemExit("gprof and jfrconv count different samples")
        row(f"{size(source)} of JFR, {what}, to {size(theirs)} of collapsed", own, "jfrconv", other)
        # What writing that much takes is the limit of any converter.
        (floor,) = self.race(["dd", "if=/dev/zero", f"of={self.folder}/out-zeros", "bs=64k", f"count={theirs.stat().st_size >> 16}"])
        row("writing as many zeros", floor, "jfrconv", other)

    def against_inferno(self, source: Path, what: str) -> None:
        inferno = self.folder / "inferno/bin/inferno-flamegraph"
        if not inferno.exists():
            install: Command = ["cargo", "install", "inferno", "--version", "0.12.8"]
            subprocess.run([*install, "--root", inferno.parents[1]], check=True)
        samples = json.loads(subprocess.check_output([self.gprof, "hot", source, "--format", "json"]))["samples"]
        # inferno is also told to leave out the narrow frames that gprof leaves out.
        svg = subprocess.run(self.to_svg(source), check=True, capture_output=True).stdout
        cut = re.search(rb"fewer than ([\d,]+)", svg)
        width = 100 * (int(cut[1].replace(b",", b"")) - 0.5) / samples if cut else 0
        alike: Command = [inferno, "--minwidth", f"{width}", source]
        own, same, default, floor = self.race(self.to_svg(source), alike, [inferno, source], ["wc", "-l", source])
        row(f"{size(source)} of collapsed, {what}, to SVG", own, "inferno, same frames", same)
        row("the same", own, "inferno, its defaults", default)
        row("counting its lines", floor, "inferno, its defaults", default)


def size(file: Path) -> str:
    return f"{file.stat().st_size / MB:,.0f} MB"


def row(work: str, own: Cost, peer: str, other: Cost) -> None:
    ratios = f"{other.seconds / own.seconds:.2f} | {own.megabytes / other.megabytes:.2f}"
    print(f"| {work} | {own} | {peer}: {other} | {ratios} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gprof", type=Path, default=ROOT / "target/release/gprof")
    parser.add_argument("--folder", type=Path, default=ROOT / "target/engine-benchmark")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-tenfold", action="store_true", help="skip the inputs of several GB")
    arguments = parser.parse_args()
    bench = Bench(arguments.gprof, arguments.folder.resolve(), arguments.runs)
    daemon, stacks = bench.folder / "daemon.jfr", bench.folder / "daemon.collapsed"
    if not daemon.exists():
        record.record(daemon, 3, "interval=10ms")
    long = bench.folder / "long.jfr"
    if not long.exists():
        record.record(long, 24, "interval=1ms,chunktime=60s")
    subprocess.run([bench.gprof, "convert", daemon, "-o", stacks], check=True)
    subprocess.run(bench.sanitize(daemon), check=True)

    print(f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores; best of {bench.runs}\n")
    print("| Work | gprof | Beside | Times as fast | Memory ratio |\n|---|---|---|---|---|")
    recordings, text = joined(daemon, 150), joined(stacks, 350)
    bench.against_jfrconv(daemon, "a daemon")
    bench.against_jfrconv(recordings, "its copies")
    bench.against_jfrconv(long, "a long-lived daemon")
    bench.against_inferno(text, "sorted copies")
    subprocess.run([bench.gprof, "convert", long, "-o", long.with_suffix(".collapsed")], check=True)
    distinct = shuffled(long.with_suffix(".collapsed"), bench.folder / "distinct.collapsed", 300)
    long.with_suffix(".collapsed").unlink()
    bench.against_inferno(distinct, "distinct and unsorted")
    distinct.unlink()
    own, other = bench.race(bench.sanitize(text), ["wc", "-l", text])
    row(f"sanitizing {size(text)}", own, "wc -l", other)
    for source, once, command in [
        (daemon, recordings, bench.to_collapsed),
        (stacks, text, bench.sanitize),
    ]:
        if not arguments.no_tenfold:
            large = joined(source, 10 * once.stat().st_size // MB)
            own, other = bench.race(command(large), command(once))
            row(f"{size(large)} of {large.suffix[1:]}", own, "gprof on a tenth", other)
            large.unlink()
        once.unlink()
    print(f"\nLoad {os.getloadavg()[0]:.1f} at the end")


if __name__ == "__main__":
    main()

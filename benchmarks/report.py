#!/usr/bin/env python3
"""Times `gprof report` on ten minutes of recording, beside jfrconv converting the same files.

    cargo build --release && benchmarks/report.py PROJECT/.profiles NUMBER

A shorter build is repeated, each copy later than the last, until it is ten minutes long.
"""

import argparse
import json
import os
import re
import struct
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONVERTER = Path.home() / ".m2/repository/tools/profiler/jfr-converter/4.5/jfr-converter-4.5.jar"
TEN_MINUTES_MS = 600_000
FINISHED = re.compile(r"finished in (\d+)")


def later_jfr(recording: bytes, shift_ms: int) -> bytes:
    """A chunk's header holds its size at byte 8 and its start at byte 32."""
    copy, chunk = bytearray(recording), 0
    while chunk < len(copy):
        (start,) = struct.unpack_from(">q", copy, chunk + 32)
        struct.pack_into(">q", copy, chunk + 32, start + shift_ms * 1_000_000)
        chunk += struct.unpack_from(">q", copy, chunk + 8)[0]
    return bytes(copy)


def repeated_timeline(text: str, copies: int, wall_ms: int) -> str:
    *lines, end = text.splitlines()
    timed = [line for line in lines if '"start_ms"' in line]
    for copy in range(1, copies):
        for line in timed:
            record = json.loads(line)
            (fields,) = record.values()
            for key in fields.keys() & {"start_ms", "end_ms"}:
                fields[key] += copy * wall_ms
            for key in fields.keys() & {"id", "parent", "origin"}:
                fields[key] += copy << 32
            lines.append(json.dumps(record, separators=(",", ":")))
    return "\n".join([*lines, end, ""])


def stretch(source: Path, number: int, target: Path) -> None:
    match = FINISHED.search((source / f"gradle-profile-{number}.details").read_text())
    assert match
    wall_ms = int(match[1])
    copies = -(-TEN_MINUTES_MS // wall_ms)
    for file in source.iterdir():
        if not re.search(rf"profile-{number}\b", file.name):
            continue
        copy = target / file.name
        if file.suffix == ".details":
            copy.write_text(FINISHED.sub(f"finished in {copies * wall_ms}", file.read_text()))
        elif file.suffix == ".timeline":
            copy.write_text(repeated_timeline(file.read_text(), copies, wall_ms))
        elif file.suffix == ".jfr":
            recording = file.read_bytes()
            copy.write_bytes(b"".join(later_jfr(recording, n * wall_ms) for n in range(copies)))


def seconds(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", type=Path)
    parser.add_argument("number", type=int)
    parser.add_argument("--gprof", type=Path, default=ROOT / "target/release/gprof")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        stretch(arguments.profiles, arguments.number, folder)
        recordings = sorted(folder.glob("*.jfr"))
        ours: list[str | Path] = [arguments.gprof, "report", folder]
        output = subprocess.run([*ours, "--format", "json"], check=True, capture_output=True)
        report = json.loads(output.stdout)
        samples = sum(process["samples"] for process in report["processes"])
        size = sum(file.stat().st_size for file in folder.iterdir())
        print(f"{report['wall_ms'] / 1000:.0f} s, {samples:,} samples, {size / 1e6:.0f} MB")
        peer: list[str | Path] = ["java", "-jar", CONVERTER, "-o", "collapsed", *recordings, folder]
        runs = [(seconds(ours), seconds(peer)) for _ in range(3)]
    gprof, jfrconv = (min(times) for times in zip(*runs, strict=True))
    print(f"gprof report {gprof:.2f} s, jfrconv {jfrconv:.2f} s, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()

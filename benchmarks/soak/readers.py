#!/usr/bin/env python3
"""Runs every reader on cut, bit-flipped and very large files, under a cap on memory and time.

    cargo build --release --config profile.release.package.gprof.overflow-checks=true
    benchmarks/soak/readers.py FOLDER

Records two builds into FOLDER, once, and keeps there the files that fail. Needs Linux, GNU time and
what scripts/install-test-tools installs. Exits 1 on any failure.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from reader_cases import (
    MB,
    ROOT,
    Case,
    android_cases,
    profile_cases,
    record,
    record_cases,
)

# Megabytes and seconds.
SMALL_CAP = (500, 10)
LARGE_CAP = (2000, 60)
EXTREMES = [0, -1, 2**31, 2**32 - 1, 10**15, 10**18 - 1, 2**63 - 1, -(2**63), 2**64 - 1, 10**30]


@dataclass
class Ran:
    code: int
    errors: str
    output: bytes | None
    seconds: float
    megabytes: float


def run(gprof: Path, case: Case, content: bytes, command: str, cap: tuple[int, int]) -> Ran:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, data in {"settings.gradle": b"", **case.beside, case.file: content}.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(data)
        # A child's own resource usage starts from this script's memory, so GNU time measures it.
        capped = ["time", "-f%M", "-opeak", "timeout", "-sKILL", str(cap[1]), "prlimit", f"--data={cap[0] * MB}"]
        words = [*capped, str(gprof), *command.replace("{}", case.file).split(), "-o", "out"]
        start = time.perf_counter()
        done = subprocess.run(words, cwd=folder, env={"HOME": name}, capture_output=True, check=False)
        seconds, out = time.perf_counter() - start, folder / "out"
        megabytes = int((folder / "peak").read_text().split()[-1]) * 1024 / MB
        errors = done.stderr.decode(errors="replace")
        return Ran(done.returncode, errors, out.read_bytes() if out.exists() else None, seconds, megabytes)


def damage(content: bytes, kind: str, dice: random.Random) -> bytes:
    if kind == "cut":
        return content[: dice.randrange(1, len(content))]
    if kind == "number" and content.isascii():
        numbers = list(re.finditer(rb"\d+", content))
        chosen = dice.sample(numbers, dice.randint(1, 1 + len(numbers) // 200))
        for number in sorted(chosen, key=lambda found: -found.start()):
            content = content[: number.start()] + b"%d" % dice.choice(EXTREMES) + content[number.end() :]
        return content
    flipped = bytearray(content)
    for _ in range(dice.choice([1, 1, 4, 16])):
        # Headers and indexes are a small part of a file, at one of its ends.
        near_an_end = dice.randrange(-128, 128) % len(content)
        flipped[near_an_end if dice.random() < 0.2 else dice.randrange(len(content))] ^= 1 << dice.randrange(8)
    return bytes(flipped)


def fault(ran: Ran, command: str) -> str | None:
    """What is wrong with a run, whatever its input was."""
    if ran.code not in (0, 1, 3):
        return f"exit {ran.code} after {ran.seconds:.0f} s at {ran.megabytes:.0f} MB"
    if ran.code == 1:
        return "a half-written file" if ran.output is not None else None if ran.errors else "an error without words"
    if ran.output is None:
        return "no result"
    if "--format json" in command:
        json.loads(ran.output)
    return None


def is_silent(ran: Ran, whole: Ran, command: str) -> bool:
    """Whether a cut changed the result without a word. A page's words are packed, so it isn't judged."""
    said = ran.errors != whole.errors or re.search(rb"cut|damaged", ran.output or b"")
    return ran.code == 0 and ran.output != whole.output and not said and not re.search("html|share", command)


class Soak:
    def __init__(self, gprof: Path, failed: Path) -> None:
        self.gprof, self.failed, self.failures = gprof, failed, 0

    def fail(self, case: Case, content: bytes, command: str, ran: Ran, why: str) -> None:
        self.failures += 1
        kept = self.failed / f"{self.failures}-{Path(case.file).name}"
        kept.write_bytes(content)
        print(f"FAILED {case.name}, `{command}` on {kept}: {why}\n{ran.errors.strip()[:400]}", flush=True)

    def sound(self, case: Case, content: bytes, command: str, cap: tuple[int, int]) -> Ran:
        ran = run(self.gprof, case, content, command, cap)
        if why := fault(ran, command) or ("a sound file is refused" if ran.code == 1 else None):
            self.fail(case, content, command, ran, why)
        return ran

    def damaged(self, case: Case, count: int, dice: random.Random) -> str:
        wholes = {command: self.sound(case, case.small, command, SMALL_CAP) for command in case.commands}
        codes: Counter[int] = Counter()
        for turn in range(count):
            kind, command = ["cut", "flip", "number"][turn % 3], dice.choice(case.commands)
            content = damage(case.small, kind, dice)
            ran = run(self.gprof, case, content, command, SMALL_CAP)
            codes[ran.code] += 1
            silent = kind == "cut" and case.shows_cuts and is_silent(ran, wholes[command], command)
            if why := fault(ran, command) or ("a cut goes unmentioned" if silent else None):
                self.fail(case, content, command, ran, why)
        return f"{codes[0] + codes[3]} | {codes[1]}"

    def large(self, case: Case) -> str:
        content = case.large()
        ran = self.sound(case, content, case.commands[0], LARGE_CAP)
        return f"{len(content) / MB:.2f} MB | {ran.seconds:.1f} s | {ran.megabytes:.0f} MB"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gprof", type=Path, default=ROOT / "target/release/gprof")
    parser.add_argument("--damaged", type=int, default=300, help="how many files of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern for the kinds of file")
    parser.add_argument("--no-large", action="store_true")
    options = parser.parse_args()
    folder, gprof = options.folder.resolve(), options.gprof.resolve()
    if not (folder / "sample/.profiles/gradle-profile-2.details").exists():
        record(gprof, folder)
    soak = Soak(gprof, folder / "failed")
    shutil.rmtree(soak.failed, ignore_errors=True)
    soak.failed.mkdir()
    print("| File | Damaged: read | Refused | Large | Time | Peak memory |\n|---|--:|--:|--:|--:|--:|")
    for case in profile_cases(folder / "sample") + record_cases(folder / "sample") + android_cases():
        if re.search(options.only, case.name):
            damaged = soak.damaged(case, options.damaged, random.Random(f"{options.seed} {case.name}"))
            print(f"| {case.name} | {damaged} | {'| |' if options.no_large else soak.large(case)} |", flush=True)
    print(f"{soak.failures} failures")
    return 1 if soak.failures else 0


if __name__ == "__main__":
    raise SystemExit(main())

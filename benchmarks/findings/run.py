#!/usr/bin/env python3
"""Measures how near each finding's cost is to the time that fixtures/faults plants, and how near
its saving is to what the fix really saves.

    benchmarks/findings/run.py [--committed] [NAME…]

Builds every fault and its twin once, or the named ones; names are as for scripts/record-faults.
Exits with 1 if a first finding is wrong, its cost is off by over 20%, or a twin is not silent.

The real saving is the planted build's time less its twin's. Each was run once, so it holds their
noise, and a saving that is off does not change the exit code. "Warm" leaves the compilation of
build logic out of both times, unless that is the fault: a twin reuses compiled scripts.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FAULTS = ROOT / "fixtures/faults"
COMMENT = re.compile(r"// fault( near)?: (\S+) (\S+)")
SUGGESTION = re.compile(r"// suggestion: (\S+)")
TOLERANCE = 0.2


@dataclass
class Saving:
    name: str
    said_ms: int
    real_ms: int
    warm_ms: int


def record(names: list[str], folder: Path) -> None:
    subprocess.run([ROOT / "scripts/install-test-tools"], check=True)
    variables = {"GPROF_TEST_RECORD": " ".join(names), "GPROF_TEST_RECORD_TO": str(folder)}
    command = ["cargo", "test", "--locked", "--test", "findings", "--", "--ignored", "record::"]
    subprocess.run(command, cwd=ROOT, env=os.environ | variables, stdout=sys.stderr, check=True)


def expected(fault: str) -> dict[str, str]:
    """The fields of the first finding or suggestion that the fixture's comment asks for."""
    for file in sorted(path for path in (FAULTS / fault).rglob("*") if path.is_file()):
        for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
            if found := SUGGESTION.search(line):
                return {"id": found[1]}
            if found := COMMENT.search(line):
                location = "*" if found[1] else f"{file.relative_to(FAULTS / fault)}:{number}"
                fields = {"id": found[2], "owner": found[3], "location": location}
                return {key: value for key, value in fields.items() if value != "*"}
    sys.exit(f"{fault} has no `// fault:` comment")


def report(project: Path) -> Any:
    command = [str(ROOT / "target/debug/gprof"), "report", "--format", "json"]
    output = subprocess.check_output(command, cwd=project, env={"HOME": str(project)})
    return json.loads(output)


def warm_ms(build: Any) -> int:
    parts = build["breakdown"]
    return sum(part["wall_ms"] for part in parts if part["category"] != "build-logic")


def measure(archive: Path, folder: Path) -> tuple[bool, Saving]:
    """Prints the recording's row of costs. Returns whether it meets the target, and its saving."""
    folder.mkdir()
    subprocess.run(["tar", "-xJf", archive], cwd=folder, check=True)
    slow, twin = report(folder / "planted"), report(folder / "twin")
    wanted = expected(folder.name.split(".")[0])
    answers = slow["findings"] or slow["suggestions"]
    first: dict[str, Any] = next(iter(answers), {})
    said = first.get("saving_ms", 0)
    # A suggestion has no cost but its saving.
    planted, cost = int((folder / "planted-ms").read_text()), first.get("cost_ms", said)
    error = cost / planted - 1 if planted else float(cost > 0)
    checks = {
        "wrong finding": not wanted.items() <= first.items(),
        "cost is off": abs(error) > TOLERANCE,
        "twin is not silent": bool(twin["findings"]),
    }
    problems = [problem for problem, failed in checks.items() if failed]
    print(f"| {folder.name} | {planted} | {cost} | {error:+.0%} | {', '.join(problems)} |")
    real = slow["wall_ms"] - twin["wall_ms"]
    warm = real if wanted["id"] == "script-compilation" else warm_ms(slow) - warm_ms(twin)
    return not problems, Saving(folder.name, said, real, warm)


def is_near(said_ms: int, real_ms: int) -> bool:
    return abs(said_ms - real_ms) <= TOLERANCE * abs(real_ms)


def print_savings(savings: list[Saving]) -> None:
    def cells(said_ms: int, real_ms: int) -> str:
        error = f"{(said_ms - real_ms) / max(abs(real_ms), 1):+.0%}"
        return f"{real_ms} | {error}{'' if is_near(said_ms, real_ms) else ' (miss)'}"

    print("\n| Fault | Saving ms | Real ms | Error | Warm ms | Error |\n|---|--:|--:|--:|--:|--:|")
    for one in savings:
        both = " | ".join(cells(one.said_ms, ms) for ms in (one.real_ms, one.warm_ms))
        print(f"| {one.name} | {one.said_ms} | {both} |")
    real = sum(is_near(one.said_ms, one.real_ms) for one in savings)
    warm = sum(is_near(one.said_ms, one.warm_ms) for one in savings)
    print(f"\nOf {len(savings)} savings, {real} are within 20% of the real and {warm} of the warm.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument(
        "--committed", action="store_true", help="use fixtures/recordings, and build nothing"
    )
    options = parser.parse_args()
    names = options.names or sorted(path.name for path in FAULTS.iterdir() if path.is_dir())
    with tempfile.TemporaryDirectory() as scratch:
        archives = ROOT / "fixtures/recordings" if options.committed else Path(scratch)
        if options.committed:
            subprocess.run(["cargo", "build", "--locked", "--quiet"], cwd=ROOT, check=True)
        else:
            record(names, archives)
        print("| Fault | Planted ms | Reported ms | Error | Problem |\n|---|--:|--:|--:|---|")
        rows = [measure(archives / f"{name}.tar.xz", Path(scratch, name)) for name in names]
    met = sum(meets for meets, _ in rows)
    print(f"\n{met} of {len(names)} meet the target.")
    print_savings([saving for _, saving in rows])
    sys.exit(met < len(names))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures how near each finding's cost is to the time that fixtures/faults plants.

    benchmarks/findings/run.py [--committed] [NAME…]

Builds every fault and its twin once, or the named ones; names are as for scripts/record-faults.
Exits with 1 if a first finding is wrong, its cost is off by over 20%, or a twin is not silent.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FAULTS = ROOT / "fixtures/faults"
COMMENT = re.compile(r"// fault( near)?: (\S+) (\S+)")
TOLERANCE = 0.2


def record(names: list[str], folder: Path) -> None:
    subprocess.run([ROOT / "scripts/install-test-tools"], check=True)
    variables = {"GPROF_TEST_RECORD": " ".join(names), "GPROF_TEST_RECORD_TO": str(folder)}
    command = ["cargo", "test", "--locked", "--test", "findings", "--", "--ignored", "record::"]
    subprocess.run(command, cwd=ROOT, env=os.environ | variables, stdout=sys.stderr, check=True)


def expected(fault: str) -> dict[str, str]:
    """The fields of the first finding that the fixture's comment asks for."""
    for file in sorted(path for path in (FAULTS / fault).rglob("*") if path.is_file()):
        for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
            if found := COMMENT.search(line):
                location = "*" if found[1] else f"{file.relative_to(FAULTS / fault)}:{number}"
                fields = {"id": found[2], "owner": found[3], "location": location}
                return {key: value for key, value in fields.items() if value != "*"}
    sys.exit(f"{fault} has no `// fault:` comment")


def findings(project: Path) -> Any:
    command = [str(ROOT / "target/debug/gprof"), "report", "--format", "json"]
    output = subprocess.check_output(command, cwd=project, env={"HOME": str(project)})
    return json.loads(output)["findings"]


def measure(archive: Path, folder: Path) -> bool:
    """Prints the recording's row, and returns whether it meets the target."""
    folder.mkdir()
    subprocess.run(["tar", "-xJf", archive], cwd=folder, check=True)
    first: dict[str, Any] = next(iter(findings(folder / "planted")), {})
    planted, cost = int((folder / "planted-ms").read_text()), first.get("cost_ms", 0)
    error = cost / planted - 1
    checks = {
        "wrong finding": not expected(folder.name.split(".")[0]).items() <= first.items(),
        "cost is off": abs(error) > TOLERANCE,
        "twin is not silent": bool(findings(folder / "twin")),
    }
    problems = [problem for problem, failed in checks.items() if failed]
    print(f"| {folder.name} | {planted} | {cost} | {error:+.0%} | {', '.join(problems)} |")
    return not problems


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
        met = sum(measure(archives / f"{name}.tar.xz", Path(scratch, name)) for name in names)
    print(f"\n{met} of {len(names)} meet the target.")
    sys.exit(met < len(names))


if __name__ == "__main__":
    main()

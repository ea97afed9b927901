#!/usr/bin/env python3
"""Follows gprof's advice in a copy of any build, and sets each predicted saving against the measured one.

    benchmarks/advice.py GPROF PROJECT -- gradle cleanTest test
    benchmarks/advice.py GPROF PROJECT --prepare 'echo >> src/main/java/App.java' --patch by-hand.diff -- gradle assemble

Each finding or setting that has an edit is tried alone. A patch stands for the first finding, followed by hand.
The command runs with your own Gradle user home, and its daemon stays.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def build(options: argparse.Namespace, folder: Path) -> Any:
    """The build's report, or None if it failed."""
    if options.prepare:
        subprocess.run(options.prepare, shell=True, cwd=folder, check=True)
    if subprocess.run([options.gprof, "run", "--", *options.command], cwd=folder, capture_output=True, check=False).returncode:
        return None
    return json.loads(subprocess.check_output([options.gprof, "report", "--format", "json"], cwd=folder))


def edited(project: Path, folder: Path, edit: dict[str, Any] | None) -> Path:
    shutil.copytree(project, folder, symlinks=True, ignore=shutil.ignore_patterns(".profiles", ".gradle"))
    if edit:
        file = folder / edit["file"]
        lines = file.read_text().splitlines() if file.exists() else []
        at = edit["line"] - 1 if edit["line"] else len(lines)
        lines[at : at + 1] = edit["text"].splitlines()
        file.write_text("\n".join(lines) + "\n")
    return folder


def saving_ms(options: argparse.Namespace, base: Path, changed: Path) -> float | None:
    """The median over pairs of builds in turn, after one that compiles the changed scripts."""
    if build(options, changed) is None:
        return None
    pairs = [(build(options, base), build(options, changed)) for _ in range(options.runs)]
    return float(statistics.median(before["wall_ms"] - after["wall_ms"] for before, after in pairs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gprof", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("project", type=Path)
    parser.add_argument("--prepare", help="a shell command that runs before each build")
    parser.add_argument("--patch", type=lambda path: Path(path).resolve())
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        base = edited(options.project, Path(scratch, "base"), None)
        report = build(options, base) and build(options, base)
        if not report:
            raise SystemExit("the build fails as it is")
        print(f"{report['wall_ms']} ms. {report['summary']}\n\n| Advice | Predicted | Measured |\n|---|--:|--:|")
        for number, advice in enumerate(report["findings"] + report["suggestions"]):
            by_hand = options.patch if number == 0 and report["findings"] else None
            measured = "not tried"
            if by_hand or advice["edit"] and not advice["edit"]["file"].startswith("~"):
                changed = edited(options.project, Path(scratch, str(number)), None if by_hand else advice["edit"])
                if by_hand:
                    subprocess.run(["git", "apply", by_hand], cwd=changed, check=True)
                saved = saving_ms(options, base, changed)
                measured = "the build fails" if saved is None else f"{saved:.0f} ms"
            print(f"| {advice.get('title') or advice['setting']} | {advice['saving_ms']} ms | {measured} |", flush=True)


if __name__ == "__main__":
    main()

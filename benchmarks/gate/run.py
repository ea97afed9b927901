#!/usr/bin/env python3
"""Measures the gate on real builds: its false alarms, and how often it names a planted slowdown.

    cargo build --release && scripts/install-test-tools && benchmarks/gate/run.py

Benchmarks of the unchanged build alternate with those of a build that is 15% slower. Each unchanged
one is the baseline of the two that follow it. The recordings stay in the work folder, and
--judge-only compares them again.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
GRADLE = TOOLS / "gradle-9.3.1"
PROJECTS = ["model", "core", "app"]
CLASSES = 60
SLOWDOWN = 0.15

BURN = """@groovy.transform.CompileStatic
static long burn(long ms) {
    def clock = java.lang.management.ManagementFactory.threadMXBean
    long end = clock.currentThreadCpuTime + ms * 1000000L, hash = 1
    while (clock.currentThreadCpuTime < end) for (int i = 0; i < 500000; i++) hash = hash * 31 + i
    hash
}
"""


@dataclass
class Plant:
    project: str
    script: str
    owner: str


PLANTS = [
    Plant("core", BURN + "tasks.named('jar') { doLast { burn(MS) } }", ":core:jar"),
    Plant("app", "Thread.sleep(MS)", "app/build.gradle"),
    Plant("model", BURN + "burn(MS)", "model/build.gradle"),
    Plant("app", "tasks.named('compileJava') { doLast { Thread.sleep(MS) } }", ":app:compileJava"),
]


def java_class(project: str, number: int) -> str:
    methods = "".join(
        f"""    public Map<String, List<Integer>> group{method}(List<String> words) {{
        return words.stream().filter(word -> word.length() > {method})
            .collect(Collectors.groupingBy(String::trim, Collectors.mapping(String::length, Collectors.toList())));
    }}
"""
        for method in range(3)
    )
    imports = "import java.util.*;\nimport java.util.stream.*;"
    return f"package {project};\n{imports}\npublic class Part{number} {{\n{methods}}}\n"


class Workspace:
    def __init__(self, folder: Path, gprof: Path) -> None:
        self.project, self.home, self.gprof = folder / "project", folder / "gradle-home", gprof
        self.environment = os.environ | {
            "GRADLE_USER_HOME": str(self.home),
            "JAVA_HOME": str(GRADLE / "lib/jvm"),
            "GRADLE_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        }

    def create(self) -> None:
        shutil.rmtree(self.project, ignore_errors=True)
        for name in PROJECTS:
            sources = self.project / name / "src/main/java" / name
            sources.mkdir(parents=True)
            for number in range(CLASSES):
                (sources / f"Part{number}.java").write_text(java_class(name, number))
        (self.project / "settings.gradle").write_text(f"include {str(PROJECTS)[1:-1]}\n")
        (self.project / "gradle.properties").write_text("org.gradle.jvmargs=-Xmx1g\n")
        self.plant(None, 0)

    def plant(self, plant: Plant | None, ms: int) -> None:
        for before, name in zip([None, *PROJECTS], PROJECTS):
            script = "plugins { id 'java-library' }\n"
            if before:
                script += f"dependencies {{ api project(':{before}') }}\n"
            if plant and plant.project == name:
                script += plant.script.replace("MS", str(ms))
            (self.project / name / "build.gradle").write_text(script)

    def run(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            words, cwd=self.project, env=self.environment, capture_output=True, text=True, check=False
        )

    def bench(self, label: str, runs: int, warm_ups: int) -> None:
        options = f"--label {label} --runs {runs} --warm-ups {warm_ups}".split()
        build = [str(GRADLE / "bin/gradle"), "assemble", "--rerun-tasks", "--offline"]
        done = self.run(self.gprof, "bench", *options, "--", *build)
        if done.returncode:
            raise SystemExit(done.stderr)
        print(label, done.stdout.splitlines()[1], f"  load {os.getloadavg()[0]:.1f}", flush=True)

    def diff(self, base: str, new: str) -> dict[str, Any]:
        done = self.run(self.gprof, "diff", base, new, "--fail-above", "5%", "--format", "json")
        if done.returncode not in (0, 3):
            raise SystemExit(done.stderr)
        return {**json.loads(done.stdout), "failed": done.returncode == 3}


def record(workspace: Workspace, pairs: int, runs: int) -> None:
    workspace.create()
    try:
        workspace.bench("same-0", runs, 40)
        for pair in range(pairs):
            base_ms = workspace.diff(f"same-{pair}", f"same-{pair}")["total"]["base_ms"]
            workspace.plant(PLANTS[pair % len(PLANTS)], round(base_ms * SLOWDOWN))
            workspace.bench(f"slow-{pair + 1}", runs, 1)
            workspace.plant(None, 0)
            workspace.bench(f"same-{pair + 1}", runs, 1)
    finally:
        workspace.run(GRADLE / "bin/gradle", "--stop")


def judge(workspace: Workspace, pairs: int) -> None:
    counts: Counter[str] = Counter()
    times, crowding = [], []
    for pair in range(pairs):
        for kind in ["same", "slow"]:
            diff = workspace.diff(f"same-{pair}", f"{kind}-{pair + 1}")
            cause = (diff["gates"][0]["cause"] or {}).get("name")
            total, wall = diff["total"], diff["wall"]
            counts[f"{kind}: failed"] += diff["failed"]
            counts[f"{kind}: {diff['verdict']}"] += 1
            counts[f"{kind}: over 5% by the clock alone"] += wall["delta_ms"] > 0.05 * wall["base_ms"]
            counts["slow: named"] += kind == "slow" and cause == PLANTS[pair % len(PLANTS)].owner
            times.append(wall["base_ms"])
            crowding.append(diff["base"]["crowded_percent"] or 0)
            print(
                f"{kind}-{pair + 1:<2} clock {wall['delta_ms'] / wall['base_ms']:+7.1%}",
                f" judged {total['delta_ms'] / total['base_ms']:+7.1%}  {diff['verdict']:12}",
                f" {'FAILED' if diff['failed'] else 'passed'}  {cause or ''}",
            )
    for name, count in sorted(counts.items()):
        print(f"{name}: {count} of {pairs}")
    for name, values in [("Baselines, ms by the clock", times), ("Waiting for a core, %", crowding)]:
        print(f"{name}: {min(values):.0f} to {max(values):.0f}, median {statistics.median(values):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gprof", type=Path, default=ROOT / "target/release/gprof")
    parser.add_argument("--work", type=Path, default=ROOT / "target/gate-benchmark")
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--judge-only", action="store_true")
    arguments = parser.parse_args()
    workspace = Workspace(arguments.work.resolve(), arguments.gprof.resolve())
    if not arguments.judge_only:
        record(workspace, arguments.pairs, arguments.runs)
    judge(workspace, arguments.pairs)


if __name__ == "__main__":
    main()

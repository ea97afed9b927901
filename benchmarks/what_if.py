#!/usr/bin/env python3
"""Sets `gprof what-if`'s predictions against real runs, and times it on 20,000 tasks.

    benchmarks/what_if.py GPROF shapes
    benchmarks/what_if.py GPROF scale
    benchmarks/what_if.py GPROF public PROJECT --tasks ':json:jar :args:jar :vcs:jar'

It needs two cores, `taskset`, and the Gradles that scripts/install-test-tools installs.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soak.lab import TOOLS, Lab, Project, wait_for

CORES = sorted(os.sched_getaffinity(0))[:2]
# A task that burns takes a fixed CPU time, so it takes longer when it has to share its core.
SCRIPT = """
abstract class Work extends DefaultTask {
    @Input abstract Property<Integer> getMillis()
    @Input abstract Property<Boolean> getBurns()
    @TaskAction @groovy.transform.CompileStatic void work() {
        if (!burns.get()) { Thread.sleep(millis.get()); return }
        def clock = java.lang.management.ManagementFactory.threadMXBean
        long end = clock.currentThreadCpuTime + millis.get() * 1_000_000L
        while (clock.currentThreadCpuTime < end) new BigInteger('7').pow(9000)
    }
}
def shapes = [
    chain: [[300, []], [500, [0]], [400, [1]], [400, [2]]],
    fan: [[400, []], [400, []], [400, []], [300, []], [300, []], [300, []]],
    diamond: [[200, []], [700, [0]], [400, [0]], [400, [0]], [200, [1, 2, 3]]],
]
shapes.each { shape, steps -> ['Waits', 'Burns'].each { kind -> steps.eachWithIndex { step, at ->
    project(":p$at").tasks.register(shape + kind, Work) {
        millis = step[0]
        burns = kind == 'Burns'
        dependsOn(step[1].collect { ":p$it:$shape$kind" })
    }
} } }
"""


@dataclass(frozen=True)
class Setup:
    cores: int = 2
    workers: int = 2
    parallel: bool = True
    flags: str = ""
    arguments: str = ""

    def what_if(self) -> list[str]:
        return f"--cores {self.cores} --workers {self.workers} {'--parallel' * self.parallel} {self.flags}".split()


SERIAL, PARALLEL = Setup(parallel=False), Setup()
ONE_CORE, CROWDED, MANY = Setup(cores=1, workers=1), Setup(cores=1, workers=4), Setup(workers=6)


class Bench:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.replays: list[float] = []
        self.predictions: list[float] = []

    def ask(self, project: Project, *words: str) -> Any:
        return json.loads(project.gprof("what-if", "--format", "json", *words).succeeds())

    def run(self, project: Project, setup: Setup, tasks: list[str]) -> Any:
        """The same daemon runs every build, so that all are equally warm."""
        cores = ",".join(map(str, CORES[: setup.cores]))
        for pid in self.lab.processes("java"):
            subprocess.run(["taskset", "--all-tasks", "--pid", "--cpu-list", cores, str(pid)], capture_output=True, check=False)
        options = [f"--max-workers={setup.workers}", "--parallel" if setup.parallel else "--no-parallel"]
        command = [str(project.launcher), "--quiet", *options, *setup.arguments.split(), *tasks]
        project.start("taskset", "--cpu-list", cores, self.lab.binary, "run", "--", *command).succeeds()
        return self.ask(project)

    def compare(self, name: str, project: Project, runs: dict[Setup, list[Any]], pairs: list[tuple[Setup, Setup]]) -> None:
        self.replays += [run["replayed_ms"] / run["actual_ms"] - 1 for all_runs in runs.values() for run in all_runs]
        for before, after in pairs:
            answers = [self.ask(project, str(run["build"]), *after.what_if()) for run in runs[before]]
            predicted = statistics.median(answer["predicted_ms"] for answer in answers)
            was, real = (statistics.median(run["actual_ms"] for run in runs[setup]) for setup in (before, after))
            self.predictions.append(predicted / real - 1)
            change = f"{' '.join(before.what_if())} -> {' '.join(after.what_if())}".replace("--", "")
            print(f"{name:13} {was:6.0f} ms, predicted {predicted:6.0f}, real {real:6.0f} {self.predictions[-1]:+6.1%}  {change}", flush=True)

    def summarize(self) -> None:
        for name, errors, limit in [("Replays", self.replays, 0.05), ("Predictions", self.predictions, 0.15)]:
            sizes = [abs(error) for error in errors]
            within = sum(size <= limit for size in sizes)
            print(f"{name}: {within} of {len(sizes)} within {limit:.0%}; median {statistics.median(sizes):.1%}, worst {max(sizes):.1%}")


def shapes(bench: Bench, options: argparse.Namespace) -> None:
    project = bench.lab.project("shapes", "9.3.1", script=SCRIPT)
    project.write("settings.gradle", "include((0..5).collect { \"p$it\" } as String[])")
    for at in range(6):
        project.write(f"p{at}/.keep", "")
    for _ in range(3):
        bench.run(project, MANY, ["fanWaits", "fanBurns"])
    for task in options.only or [shape + kind for shape in ("chain", "fan", "diamond") for kind in ("Waits", "Burns")]:
        pairs = [(SERIAL, PARALLEL), (SERIAL, MANY), (MANY, ONE_CORE), (PARALLEL, CROWDED), (CROWDED, PARALLEL)]
        if task.startswith("fan"):
            pairs.append((PARALLEL, Setup(flags=f"--without :p0:{task}", arguments=f"-x :p0:{task}")))
        if task == "diamondWaits":
            cached = Setup(parallel=False, flags="--configuration-cache", arguments="--configuration-cache")
            for _ in range(2):
                bench.run(project, cached, [task])
            pairs.append((SERIAL, cached))
        runs: dict[Setup, list[Any]] = {setup: [] for pair in pairs for setup in pair}
        for _ in range(options.rounds or 1):
            for setup, results in runs.items():
                results.append(bench.run(project, setup, [task]))
        bench.compare(task, project, runs, pairs)
    bench.summarize()


def public(bench: Bench, options: argparse.Namespace) -> None:
    project = Project(bench.lab, bench.lab.folder / "public", bench.lab.folder / "gradle-home", options.gradle)
    shutil.copytree(options.project, project.path, symlinks=True, ignore=shutil.ignore_patterns(".profiles", ".gradle"))
    project.write("gprof.toml", "keep = 0")
    project.home.mkdir()
    (project.home / "gradle.properties").write_text(f"org.gradle.java.home={options.java_home}\n")
    tasks = [*options.tasks.split(), "--no-build-cache"]
    runs: dict[Setup, list[Any]] = {setup: [] for setup in (SERIAL, PARALLEL, ONE_CORE)}

    def rebuild(setup: Setup) -> Any:
        for folder in [folder for folder in project.path.glob("*/build") if folder.parent.name != "buildSrc"]:
            shutil.rmtree(folder)
        return bench.run(project, setup, tasks)

    for _ in range(options.warm_ups):
        rebuild(PARALLEL)
    for round_number in range(options.rounds or 4):
        for setup in list(runs)[:: -1 if round_number % 2 else 1]:
            runs[setup].append(rebuild(setup))
    bench.compare(options.project.name, project, runs, [(SERIAL, PARALLEL), (PARALLEL, ONE_CORE), (ONE_CORE, PARALLEL)])
    bench.summarize()


def scale(bench: Bench, options: argparse.Namespace) -> None:
    """A made-up recording: projects of 20 tasks, each of which needs its predecessor and three of earlier projects."""
    project, rng, start = bench.lab.project("scale", "9.3.1"), random.Random(1), 1_767_225_600_000
    records: list[Any] = [{"process": {"cores": 8, "max_workers": 8, "parallel": True}}]
    free, ends = [start] * 8, list[int]()
    for at in range(options.count):
        first = at - at % 20
        needed = ([at - 1] if at > first else []) + ([rng.randrange(first) for _ in range(3)] if first else [])
        worker = free.index(min(free))
        begin = max([free[worker], *(ends[other] for other in needed)])
        free[worker] = begin + int(rng.lognormvariate(3, 1.5))
        ends.append(free[worker])
        path, *paths = (f":p{one // 20}:t{one % 20}" for one in [at, *needed])
        task = {"id": at + 3, "parent": 2, "kind": "task", "name": path, "thread": worker + 2, "outcome": "executed"}
        records += [{"operation": task | {"start_ms": begin, "end_ms": ends[-1]}}, {"dependencies": {"task": path, "on": paths}}]
    whole = {"thread": 1, "start_ms": start, "end_ms": max(ends)}
    records += [{"operation": whole | {"id": 2, "parent": 1, "kind": "execution"}}, {"operation": whole | {"id": 1, "kind": "build"}}]
    name = ".profiles/gradle-profile-1"
    project.write(f"{name}.timeline", "".join(json.dumps(record) + "\n" for record in [*records, {"complete": True}]))
    project.write(f"{name}.collapsed", "java/lang/Thread.run 5\n")
    details = f"Gradle finished in {max(ends) - start} milliseconds\nPID: 7\nAsync profiler parameters: -e ctimer -i 10ms -t\n"
    project.write(f"{name}.details", details + "Format: 1\nStarted: 2026-01-01T00:00:00Z\nGradle version: 9.3.1\n")
    for flags in ["", "--cores 64 --configuration-cache --without t3"]:
        times = []
        for _ in range(options.rounds or 5):
            began = time.perf_counter()
            bench.ask(project, *flags.split())
            times.append(time.perf_counter() - began)
        print(f"{options.count} tasks: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s for what-if {flags}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gprof", type=Path, help="the binary")
    parser.add_argument("--rounds", type=int, help="how often each is run")
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("shapes")
    part.add_argument("only", nargs="*", help="such as fanBurns or chainWaits")
    part.set_defaults(part=shapes)
    part = parts.add_parser("scale")
    part.add_argument("--count", type=int, default=20_000)
    part.set_defaults(part=scale)
    part = parts.add_parser("public")
    part.add_argument("project", type=Path, help="it is copied, and the copy's */build are deleted before each run")
    part.add_argument("--tasks", required=True)
    part.add_argument("--gradle", default="8.11.1")
    part.add_argument("--java-home", default=TOOLS / "gradle-9.3.1/lib/jvm")
    part.add_argument("--warm-ups", type=int, default=8)
    part.set_defaults(part=public)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gprof-what-if-") as folder:
        lab = Lab(Path(folder).resolve(), options.gprof)
        try:
            options.part(Bench(lab), options)
        finally:
            wait_for("the lab's processes to end", lambda: not lab.kill())


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""What recording costs tests, how even shards come out, and how quickly 100,000 tests are reported.

    benchmarks/tests.py GPROF overhead
    benchmarks/tests.py GPROF scale
    benchmarks/tests.py GPROF shards PROJECT --shards 2

It runs the `gradle` on PATH with your own Gradle user home, and needs the JUnit that scripts/install-test-tools installs.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from soak.lab import TOOLS

SCRIPT = f"""plugins {{ id 'java' }}
dependencies {{ testImplementation fileTree('{TOOLS}/libraries/junit4') {{ include '*.jar' }} }}
test {{ testLogging.showStandardStreams = true; reports.html.required = false }}
"""
# It times itself, so that starting Gradle and the JVM adds no noise. The first rounds warm it up.
MIXED = """public class Mixed {
    static long sum;
    @org.junit.Test public void works() throws Exception {
        long start = 0;
        for (int round = -20; round < 100; round++) {
            if (round == 0) start = System.nanoTime();
            for (int i = 0; i < 10_000_000; i++) sum = sum * 31 + (sum >>> 7) + i;
            Thread.sleep(30);
        }
        System.out.println("took " + (System.nanoTime() - start) / 1_000_000);
    }
}"""
MANY = """@org.junit.runner.RunWith(org.junit.runners.Parameterized.class)
public class NAME {
    @org.junit.runners.Parameterized.Parameters public static Object[] all() { return new Object[100]; }
    public NAME(Object any) {}
    @org.junit.Test public void passes() {}
}"""


def run(folder: Path, command: list[str], **variables: str) -> str:
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=True).stdout


def project(folder: Path, sources: dict[str, str]) -> Path:
    (folder / "src/test/java").mkdir(parents=True)
    (folder / "settings.gradle").write_text("rootProject.name = 'suite'")
    (folder / "build.gradle").write_text(SCRIPT)
    for name, text in sources.items():
        (folder / f"src/test/java/{name}.java").write_text(text)
    return folder


def account(gprof: str, folder: Path, *arguments: str) -> Any:
    return json.loads(run(folder, [gprof, "tests", "--format", "json", *arguments]))


def overhead(gprof: str, folder: Path, runs: int) -> None:
    gradle = ["gradle", "cleanTest", "test", "--no-watch-fs"]
    ways: dict[str, tuple[list[str], dict[str, str]]] = {
        "without gprof": ([], {}),
        "CPU samples and thread dumps": ([gprof, "run", "--"], {}),
        "async-profiler's wall samples as well": ([gprof, "run", "--"], {"GPROF_ASYNC_PROFILER_PARAMETERS": "-e cpu --wall 20ms"}),
    }
    times: dict[str, list[int]] = {name: [] for name in ways}
    for _ in range(runs):
        for name, (prefix, variables) in ways.items():
            times[name] += map(int, re.findall(r"took (\d+)$", run(folder, prefix + gradle, **variables), re.MULTILINE))
    for name, own in times.items():
        ratio = statistics.median(own) / statistics.median(times["without gprof"])
        print(f"{name}: {ratio:.3f} ({min(own)} to {max(own)} ms)")
    waits = account(gprof, folder, str(2 * runs - 1))["waits"][0]
    print(f"seen: {waits['count']} of 120 sleeps, {waits['wall_ms']} of 3,600 ms")


def scale(gprof: str, folder: Path) -> None:
    run(folder, [gprof, "run", "--", "gradle", "test"])
    for command in (["tests"], ["tests", "--shards", "16"], ["report"]):
        start = time.monotonic()
        run(folder, [gprof, *command])
        print(f"gprof {' '.join(command)}: {time.monotonic() - start:.2f} s")
    task = account(gprof, folder)["tasks"][0]
    print(f"{task['tests']} tests, which Gradle ran in {task['wall_ms'] / 1000:.1f} s")


def shards(gprof: str, folder: Path, scratch: Path, count: int) -> None:
    gradle, script = [gprof, "run", "--", "gradle", "cleanTest", "test", "--no-build-cache"], str(scratch / "shards.gradle")
    run(folder, gradle)
    whole = account(gprof, folder, "--shards", str(count), "--script", script)
    print(f"all: {sum(task['tests'] for task in whole['tasks'])} tests, {sum(task['wall_ms'] for task in whole['tasks'])} ms")
    for number, shard in enumerate(whole["shards"], 1):
        run(folder, [*gradle, "--init-script", script], TEST_SHARD=str(number))
        tasks = account(gprof, folder)["tasks"]
        tests, took = (sum(task[key] for task in tasks) for key in ("tests", "wall_ms"))
        print(f"shard {number}: {tests} tests, predicted {shard['predicted_ms']} ms, took {took} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gprof", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("what", choices=["overhead", "scale", "shards"])
    parser.add_argument("project", type=Path, nargs="?", default=Path())
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--shards", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.what == "overhead":
            overhead(options.gprof, project(Path(name), {"Mixed": MIXED}), options.runs)
        elif options.what == "scale":
            scale(options.gprof, project(Path(name), {f"Many{at}": MANY.replace("NAME", f"Many{at}") for at in range(1000)}))
        else:
            shards(options.gprof, options.project, Path(name), options.shards)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""One daemon through many builds, many short-lived test JVMs, and a build of 100,000 tasks."""

import time

from lab import REPOSITORY, Lab, open_lab, usage

TESTS = f"""
plugins {{ id 'java' }}
repositories {{ maven {{ url = '{REPOSITORY}' }} }}
dependencies {{ testImplementation 'junit:junit:4.13.2' }}
test {{ forkEvery = 1; maxParallelForks = 2; outputs.upToDateWhen {{ false }}; jvmArgs '-XX:TieredStopAtLevel=1' }}
"""


def many_builds(lab: Lab, rounds: int) -> None:
    project = lab.project("many-builds", "9.3.1")
    project.gprof("enable").succeeds()
    for number in range(1, rounds + 21):
        project.gradle("jar").succeeds()
        if number in (20, rounds + 20):
            print(f"After {number} builds: {usage(*project.daemons())}", flush=True)
    assert len(project.recordings()) == rounds + 20


def brief_jvms(lab: Lab, rounds: int) -> None:
    """Each JVM is attached to at about the time that it exits."""
    for version in ("9.3.1", "5.3.1"):
        project = lab.project(f"brief-{version}", version, script=TESTS)
        for index in range(6):
            project.write(f"src/test/java/T{index}.java", f"public class T{index} {{ @org.junit.Test public void t() {{}} }}")
        project.gprof("enable").succeeds()
        for _ in range(rounds):
            output = project.gradle("test", "--offline").succeeds()
            assert "Full thread dump" not in output and "gprof: no profile" not in output, output
        recorded = len(project.recordings("test"))
        missed = sum(details.read_text().count("Missed:") for details in project.recordings())
        print(f"Gradle {version}: of {6 * rounds} brief test JVMs, {recorded} recorded and {missed} listed as missed", flush=True)
        assert recorded + missed == 6 * rounds


def many_tasks(lab: Lab) -> None:
    script = "100.times { g -> tasks.register(\"all$g\") { dependsOn((0..<999).collect { \"t${g}_$it\" }) }\n"
    script += "  999.times { tasks.register(\"t${g}_$it\") } }"
    project = lab.project("many-tasks", "9.3.1", script=script)
    project.gprof("enable").succeeds()
    # A second worker would search all ready tasks after each one, which takes Gradle quadratic time.
    project.gradle("--quiet", "--max-workers=1", *(f"all{group}" for group in range(100))).succeeds()
    timeline = project.recordings()[0].with_suffix(".timeline")
    tasks = timeline.read_text().count('"kind":"task"')
    assert tasks == 100_000, tasks
    start = time.perf_counter()
    project.gprof("report").succeeds()
    print(f"{tasks} tasks: a timeline of {timeline.stat().st_size / 1e6:.0f} MB, reported in {time.perf_counter() - start:.1f} s")


def main() -> None:
    with open_lab(__doc__, 200) as (lab, rounds):
        many_builds(lab, rounds)
        brief_jvms(lab, rounds // 20)
        many_tasks(lab)


if __name__ == "__main__":
    main()

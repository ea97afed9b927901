#!/usr/bin/env python3
"""Kotlin builds, whose compiler daemon keeps gprof's agent, each compared with a twin whose user home has no gprof."""

import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from builds import RESULT
from faults import check_whole
from lab import QUICK_JVM, REPOSITORY, ROOT, Lab, Project, open_lab, usage, wait_for

STEPS = {"edit": 10, "new class": 4, "broken": 2, "kill the hook": 2, "no-op": 2}
# How many hooks each attempt found, since a build may have ended by then.
KILLED: list[int] = []


def kotlin_project(lab: Lab, home: str) -> Project:
    project = lab.project("forks", "9.3.1", home)
    shutil.copytree(ROOT / "fixtures/forks", project.path, dirs_exist_ok=True)
    # Without a folder of its own, the twin would use the same Kotlin daemon.
    daemons = f"-Dkotlin.daemon.options=runFilesPath={project.home / 'kotlin-daemons'}"
    (project.home / "gradle.properties").write_text(f"org.gradle.jvmargs=-Xmx1g {QUICK_JVM} {daemons}\n")
    project.write("gradle.properties", f"repository={REPOSITORY}\nkotlin.user.home={project.home}\n")
    return project


def perform(project: Project, step: str, number: int, is_recorded: bool) -> tuple[int, list[str], dict[str, str]]:
    """The exit status, what Gradle says that it did, and the outputs."""
    if step == "new class":
        project.write(f"src/main/kotlin/Added{number}.kt", f"class Added{number}")
    if step != "no-op":
        project.write("src/main/kotlin/Edited.kt", f"fun edited() = {'' if step == 'broken' else number}")
    build = project.gradle("jar", "--offline")
    if step == "kill the hook" and is_recorded:
        wait_for("the hook", lambda: project.lab.processes(" hook build") or build.process.poll() is not None)
        time.sleep(random.Random(number).uniform(0, 0.5))
        KILLED.append(project.lab.kill(" hook build"))
    status = build.finish()
    assert step == "kill the hook" or "gprof:" not in build.output(), build.output()
    if step == "broken":
        project.write("src/main/kotlin/Edited.kt", "fun edited() = 0")
    return status, RESULT.findall(build.output()), project.outputs()


def main() -> None:
    with open_lab(__doc__, 60) as (lab, rounds), ThreadPoolExecutor(2) as pool:
        project, twin = (kotlin_project(lab, home) for home in ("profiled", "plain"))
        project.gprof("enable").succeeds()
        steps = ["edit", *random.Random(1).choices(list(STEPS), list(STEPS.values()), k=rounds - 1)]
        for number, step in enumerate(steps, 1):
            before = len(project.recordings("kotlin-daemon"))
            result, expected = pool.map(perform, (project, twin), [step] * 2, [number] * 2, (True, False))
            assert result == expected and (result[0] == 0) == (step != "broken"), (step, result, expected)
            assert step not in ("edit", "new class") or len(project.recordings("kotlin-daemon")) > before, step
            if number in (rounds // 3, rounds):
                print(f"After {number} rounds")
                for one in (project, twin):
                    (daemon,) = set(lab.processes("KotlinCompileDaemon")) & set(lab.processes(str(one.home / "kotlin-daemons")))
                    print(f"  {one.home.parent.name:9}{daemon}: {usage(daemon)}", flush=True)
        lab.settle()
        check_whole(project)
        assert any(KILLED), "no hook was killed; run more rounds"
        print(f"Every build matched its twin: {dict(Counter(steps))}; {sum(KILLED)} hooks were killed")


if __name__ == "__main__":
    main()

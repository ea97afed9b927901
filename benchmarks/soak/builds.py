#!/usr/bin/env python3
"""Builds of four projects, two at a time, each compared with a twin whose user home has no gprof."""

import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from lab import Project, open_lab, usage, wait_for

STEPS = {"edit": 30, "no-op": 15, "cached": 25, "cached edit": 15, "broken": 6, "cancelled": 5, "continuous": 4}
RESULT = re.compile(r"^(BUILD \w+|\d+ actionable tasks?:.*|Configuration cache entry \w+)", re.MULTILINE)


def perform(project: Project, step: str, number: int) -> tuple[int, list[str], dict[str, str]]:
    """The exit status, what Gradle says that it did, and the outputs."""

    def edit(text: str) -> None:
        project.write("src/main/java/Main.java", f"class Main {{ int value = {text}; }}")

    if step in ("edit", "cached edit", "continuous"):
        edit(str(number))
    if step == "broken":
        edit("")
    if step == "cancelled":
        build = project.gradle("hold")
        wait_for("the task to start", (project.path / "holding").exists)
        (project.path / "holding").unlink()
        build.process.terminate()
    elif step == "continuous":
        build = project.gradle("jar", "--continuous")
        wait_for("the first build", lambda: "Waiting for changes" in build.output())
        edit(f"-{number} - 1")
        wait_for("the second build", lambda: build.output().count("Waiting for changes") > 1)
        build.process.terminate()
    else:
        build = project.gradle("jar", *(["--configuration-cache"] if "cached" in step else []))
    status = build.finish()
    # A cache hit can be over before the first sample, and says so.
    said = build.output().replace(str(project.lab.folder), "").replace("gprof: the profile is empty", "")
    assert "gprof" not in said, build.output()
    if step == "broken":
        edit("0")
    return status, RESULT.findall(build.output()), project.outputs()


def round_of(project: Project, twin: Project, enabled: bool, step: str, number: int) -> None:
    before = len(project.recordings())
    result, expected = perform(project, step, number), perform(twin, step, number)
    assert result == expected, (project.path.name, step, result, expected)
    new = project.recordings()[before:]
    outcomes = [re.findall(r"Outcome: (\w+)", details.read_text())[0] for details in new]
    wanted = {"broken": ["failure"], "cancelled": ["cancelled"], "continuous": ["success"] * 2}.get(step, ["success"])
    assert outcomes == (wanted if enabled else []), (project.path.name, step, outcomes)


def main() -> None:
    with open_lab(__doc__, 300) as (lab, rounds):
        versions = {"a": "9.3.1", "b": "8.11.1", "c": "7.4.2", "not-enabled": "9.3.1"}
        pairs = {name: (lab.project(name, version), lab.project(name, version, "plain")) for name, version in versions.items()}
        for name in "abc":
            pairs[name][0].gprof("enable").succeeds()
        chance, steps = random.Random(1), Counter[str]()
        with ThreadPoolExecutor(2) as pool:
            for number in range(rounds // 2):
                jobs = []
                for name in chance.sample(list(pairs), 2):
                    step = chance.choices(list(STEPS), list(STEPS.values()))[0]
                    steps[step] += 1
                    jobs.append(pool.submit(round_of, *pairs[name], name != "not-enabled", step, number))
                for job in jobs:
                    job.result()
                if number + 1 in (rounds // 6, rounds // 2):
                    print(f"After {2 * (number + 1)} rounds")
                    for project in (project for name in "abc" for project in pairs[name]):
                        for daemon in project.daemons():
                            print(f"  {project.version:7}{project.home.parent.name:9}{daemon}: {usage(daemon)}", flush=True)
        lab.settle()
        left = set(lab.processes()) - set(lab.processes("GradleDaemon"))
        assert not left, left
        assert not list(lab.folder.glob("runtime/recording-*"))
        print(f"Every build matched its twin: {dict(steps)}; {sum(len(p.recordings()) for p, _ in pairs.values())} profiles")


if __name__ == "__main__":
    main()

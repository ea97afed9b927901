#!/usr/bin/env python3
"""Builds of four projects, two at a time, each compared with a twin whose user home has no gprof."""

import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from lab import (
    QUICK_JVM,
    REPOSITORY,
    ROOT,
    SCRIPT,
    Project,
    Running,
    open_lab,
    usage,
    wait_for,
)

STEPS = {
    "edit": 30, "no-op": 15, "cached": 25, "cached edit": 15, "broken": 6, "cancelled": 5, "continuous": 4,
    "whole folder": 8, "whole folder, continuous": 3, "environment": 5, "self-profiling": 3, "run, then enable": 2,
    "program and tests": 5,
}
RESULT = re.compile(r"^(BUILD \w+|\d+ actionable tasks?:.*|Configuration cache entry \w+)", re.MULTILINE)
BUILD_SCRIPT = f"""{SCRIPT}
tasks.register('sources', Zip) {{
    from fileTree('.') {{ exclude '.gradle/**', 'build/**' }}
    archiveFileName = 'sources.zip'
    destinationDirectory = file('build/libs')
    preserveFileTimestamps = false
    reproducibleFileOrder = true
}}
tasks.register('listEnvironment') {{
    def names = System.getenv().keySet().size()
    doLast {{ assert names > 0 }}
}}
dependencies {{
    testImplementation files([
        'junit/junit/4.13.2/junit-4.13.2', 'org/hamcrest/hamcrest-core/1.3/hamcrest-core-1.3',
        'tools/profiler/async-profiler/4.5/async-profiler-4.5'].collect {{ "{REPOSITORY}/${{it}}.jar" }})
}}
test.outputs.upToDateWhen {{ false }}
tasks.register('program', Exec) {{ commandLine 'sh', '-c', 'sleep 0.3; ls -R /usr/share >/dev/null' }}
"""
SELF_PROFILING_TEST = ROOT / "fixtures/self-profiling/src/asprof/java/StartsAsyncProfiler.java"
# How many of a step's builds run under `gprof run`, which records a project that is not enabled too.
WRAPPED = {"environment": 2, "run, then enable": 1}


def perform(project: Project, step: str, number: int) -> tuple[int, list[str], dict[str, str], list[str]]:
    """The exit status, what Gradle says that it did, the outputs, and the files in the project's root."""

    def wrapped(*words: str) -> Running:
        is_twin = project.home.parent.name == "plain"
        return project.gradle(*words) if is_twin else project.gprof("run", "--", project.launcher, *words)

    def edit(text: str) -> None:
        project.write("src/main/java/Main.java", f"class Main {{ int value = {text}; }}")

    if step in ("edit", "cached edit", "continuous", "whole folder, continuous"):
        edit(str(number))
    if step == "broken":
        edit("")
    if step == "cancelled":
        build = project.gradle("hold")
        wait_for("the task to start", (project.path / "holding").exists)
        (project.path / "holding").unlink()
        build.process.terminate()
    elif "continuous" in step:
        build = project.gradle("sources" if "whole" in step else "jar", "--continuous")
        wait_for("the first build", lambda: "Waiting for changes" in build.output())
        edit(f"-{number} - 1")
        wait_for("the second build", lambda: build.output().count("Waiting for changes") > 1)
        # Time for a third build to start, if gprof's files were to trigger one.
        time.sleep(1.5)
        build.process.terminate()
    elif step == "whole folder":
        project.gradle("sources").succeeds()
        build = project.gradle("sources")
    elif step == "environment":
        wrapped("listEnvironment", "--configuration-cache").succeeds()
        build = wrapped("listEnvironment", "--configuration-cache")
    elif step == "self-profiling":
        project.write(f"src/test/java/{SELF_PROFILING_TEST.name}", SELF_PROFILING_TEST.read_text())
        build = project.gradle("test")
    elif step == "program and tests":
        (project.path / "src/test/java" / SELF_PROFILING_TEST.name).unlink(missing_ok=True)
        project.write("src/test/java/SleepTest.java", "public class SleepTest { @org.junit.Test public void sleep() throws Exception { Thread.sleep(400); } }")
        build = project.gradle("program", "test")
    elif step == "run, then enable":
        # Options that no running daemon has, so that `gprof run` starts the one that both builds use.
        fresh = (f"-Dorg.gradle.jvmargs=-Xmx{600 + number}m {QUICK_JVM}", "-Dorg.gradle.daemon.idletimeout=20000")
        wrapped("help", *fresh).succeeds()
        build = project.gradle("help", *fresh)
    else:
        build = project.gradle("jar", *(["--configuration-cache"] if "cached" in step else []))
    status = build.finish()
    said = build.output().replace(str(project.lab.folder), "")
    assert step == "environment" or "gprof" not in said, said
    if step == "broken":
        edit("0")
    files = sorted(path.name for path in project.path.iterdir() if path.name != ".profiles")
    return status, RESULT.findall(said), project.outputs(), files


def round_of(project: Project, twin: Project, enabled: bool, step: str, number: int) -> None:
    before = len(project.recordings())
    result, expected = perform(project, step, number), perform(twin, step, number)
    assert result == expected, (project.path.name, step, result, expected)
    new = project.recordings()[before:]
    outcomes = [re.findall(r"Outcome: (\w+)", details.read_text())[0] for details in new]
    builds = 2 if step in WRAPPED or "continuous" in step or "whole" in step else 1
    recorded = builds if enabled else WRAPPED.get(step, 0)
    wanted = {"broken": "failure", "cancelled": "cancelled"}.get(step, "success")
    assert outcomes == [wanted] * recorded, (project.path.name, step, outcomes)


def main() -> None:
    with open_lab(__doc__, 300) as (lab, rounds):
        versions = {"a": "9.3.1", "b": "8.11.1", "c": "7.4.2", "not-enabled": "9.3.1"}
        pairs = {
            name: (lab.project(name, version, script=BUILD_SCRIPT), lab.project(name, version, "plain", BUILD_SCRIPT))
            for name, version in versions.items()
        }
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

#!/usr/bin/env python3
"""Builds and syncs that meet a fault at a random moment. The full disk needs root, to mount it."""

import contextlib
import os
import random
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from lab import ROOT, Project, Running, open_lab, wait_for

CHANCE = random.Random(1)


def replace_binary(project: Project) -> None:
    fresh = Path(shutil.copy(project.lab.binary, project.lab.folder / "fresh"))
    project.lab.binary.unlink()
    time.sleep(0.1)
    fresh.rename(project.lab.binary)


def race_switches(project: Project) -> None:
    for _ in range(3):
        for racing in [project.gprof(command) for command in ("disable", "enable", "disable", "enable")]:
            racing.succeeds()
    project.gprof("enable").succeeds()


def check_whole(project: Project) -> None:
    """Whatever has details must open, and hold the samples that they state."""
    for details in project.recordings() + project.recordings("ide"):
        stacks = details.with_suffix(".collapsed").read_text().splitlines()
        stated = int(re.findall(r"^Samples: (\d+)", details.read_text(), re.MULTILINE)[0])
        assert sum(int(line.rsplit(" ", 1)[1]) for line in stacks) == stated, details
        assert details.with_suffix(".timeline").exists(), details
    if project.recordings():
        project.gprof("report").succeeds()


def suffer(name: str, project: Project, rounds: int, fault: Callable[[Running], object], *, wrapped: bool = False) -> None:
    """The build must succeed, unless its own daemon or wrapper is killed, and the next must be recorded."""
    words = ["work", "jar", "--rerun-tasks"]
    for _ in range(rounds):
        finished = set(project.recordings())
        build = project.gprof("run", "--", project.launcher, *words) if wrapped else project.gradle(*words)
        wait_for("the hook", lambda: project.lab.processes(" hook ") or build.process.poll() is not None)  # noqa: B023
        time.sleep(CHANCE.uniform(0, 1) ** 2 * 1.5)
        fault(build)
        status = build.finish()
        if wrapped:
            wait_for("the build to end", lambda: "BUILD " in build.output())  # noqa: B023
            assert "BUILD SUCCESSFUL" in build.output(), build.output()
        assert status == 0 or name.startswith(("kill the daemon", "kill gprof run")), build.output()
        project.lab.settle()
        if name not in ("delete .profiles", "race retention"):
            assert finished <= set(project.recordings()), name
        before = project.recordings()[-1:]
        assert "gprof:" not in (output := project.gradle(*words).succeeds()), output
        assert project.recordings()[-1:] != before, name
        check_whole(project)
    print(f"{name}: {rounds} times, no harm", flush=True)


def fill_disk(project: Project, folder: Path, rounds: int) -> None:
    """Fills the small disk under `folder` during a build, and frees it afterwards."""
    shutil.rmtree(folder)
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m,mode=700", "tmpfs", folder], check=True)

    def fill(build: Running) -> None:
        with contextlib.suppress(OSError):
            (folder / "filler").write_bytes(bytes(32 << 20))
        build.process.wait()
        (folder / "filler").unlink()

    try:
        suffer(f"fill the disk of {folder.name}", project, rounds, fill)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def kill_ide(project: Project, rounds: int) -> None:
    installation, classes = project.launcher.resolve().parents[1], project.lab.folder
    for part, main in (("platform", "com/intellij/idea/Main.java"), ("plugin", "standin/Actions.java")):
        sources = ROOT / "fixtures/ide-stand-in" / part
        options = ("-proc:none", "-cp", f"{installation}/lib/*", "-sourcepath", sources, "-d", classes / part)
        project.start(project.java_home / "bin/javac", *options, sources / main).succeeds()
    for _ in range(rounds):
        finished = set(project.recordings())
        java = (project.java_home / "bin/java", f"-Dgradle.installation={installation}")
        ide = project.start(*java, "-cp", f"{classes}/platform:{installation}/lib/*", "com.intellij.idea.Main", classes / "plugin")
        assert ide.process.stdin
        ide.process.stdin.write(f"unknown-version\t{project.path}\n".encode())
        ide.process.stdin.flush()
        wait_for("the sync", lambda: project.lab.processes(" hook "))
        time.sleep(CHANCE.uniform(0, 3))
        ide.process.kill()
        ide.finish()
        project.lab.settle()
        assert finished < set(project.recordings())
        check_whole(project)
    print(f"kill the IDE: {rounds} times, no harm", flush=True)


def interrupt_fix(project: Project, rounds: int) -> None:
    """However `gprof fix` ends, the project is as it was, and the next experiment clears away what is left."""
    def files() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file() and ".profiles" not in path.parts}

    lab, before = project.lab, files()
    others = set(lab.processes())
    faults: list[Callable[[Running], object]] = [
        lambda fix: fix.process.send_signal(signal.SIGINT),
        lambda fix: fix.process.kill(),
        lambda _: lab.kill("GradleDaemon", sparing=others),
    ]
    for fault in faults * rounds:
        fix = project.gprof("fix", "--", project.launcher, "work", "jar")
        time.sleep(CHANCE.uniform(1, 40))
        fault(fix)
        fix.finish()
        assert "panicked" not in fix.output() and files() == before, fix.output()
    project.gprof("audit", "--experiment", "repeat", "--", project.launcher, "jar").succeeds()
    wait_for("the experiments' processes to end", lambda: set(lab.processes()) <= others)
    assert files() == before
    print(f"interrupt fix: {3 * rounds} times, no harm", flush=True)


def main() -> None:
    with open_lab(__doc__, 6) as (lab, rounds):
        project = lab.project("project", "8.11.1")
        profiles = project.path / ".profiles"
        project.gprof("enable").succeeds()
        project.gradle("work", "jar").succeeds()
        suffer("kill the hook", project, rounds, lambda _: lab.kill(" hook "))
        suffer("kill gprof run", project, rounds, lambda build: build.process.kill(), wrapped=True)
        suffer("delete .profiles", project, rounds, lambda _: shutil.rmtree(profiles, ignore_errors=True))
        suffer("replace the binary", project, rounds, lambda _: replace_binary(project))
        suffer("race enable and disable", project, rounds, lambda _: race_switches(project))
        if os.geteuid() == 0:
            fill_disk(project, profiles, rounds)
            fill_disk(project, lab.folder / "runtime", rounds)
        else:
            print("fill the disk: skipped, it needs root")
        kill_ide(project, rounds)
        suffer("kill the daemon", project, rounds, lambda _: lab.kill("GradleDaemon"))
        interrupt_fix(project, (rounds + 2) // 3)
        project.write("gprof.toml", "keep = 1")
        suffer("race retention", project, rounds, lambda _: project.gradle("work").succeeds())


if __name__ == "__main__":
    main()

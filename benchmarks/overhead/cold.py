#!/usr/bin/env python3
"""What `gprof run` costs a CI job: a new daemon, Kotlin scripts, and a user home with Gradle's own caches."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path

from costs import Cgroup, Cost, Mode, at_once, in_turns, show
from run import GRADLE, JAVA_HOME, generate


class Job:
    def __init__(self, folder: Path, arguments: list[str], caches: Path | None) -> None:
        self.project, self.home, self.arguments = folder / "project", folder / "home", arguments
        folder.mkdir()
        generate(self.project, 3, 5)
        for script in self.project.rglob("*.gradle"):
            script.unlink()
        (self.project / "settings.gradle.kts").write_text('include("m0", "m1", "m2")\n')
        for module in self.project.glob("m?"):
            (module / "build.gradle.kts").write_text("plugins { java }\n")
        if caches:
            shutil.copytree(caches, self.home / "caches")

    def run(self, *wrapper: str) -> Cost:
        for stale in [*self.project.glob("*/build"), *self.project.glob(".*"), *self.home.glob("daemon")]:
            shutil.rmtree(stale)
        group = Cgroup()
        environment = {**os.environ, "JAVA_HOME": str(JAVA_HOME), "GRADLE_USER_HOME": str(self.home), "CI": "true"}
        try:
            start = time.perf_counter()
            subprocess.run(group.command(*wrapper, GRADLE, *self.arguments), cwd=self.project, env=environment, check=True, capture_output=True)
            return Cost((time.perf_counter() - start) * 1000, group.cpu_ms())
        finally:
            group.close()

    def forgetting(self) -> "Job":
        """Leaves the home as if it had never seen gprof. The build has no Groovy script of its own."""
        for pattern in ["init.d", "gprof", "caches/gprof", "caches/*/groovy-dsl"]:
            for folder in self.home.glob(pattern):
                shutil.rmtree(folder)
        return self

    def under_empty_script(self) -> Cost:
        """What any init script costs, however little it does."""
        (self.forgetting().home / "init.d").mkdir()
        (self.home / "init.d/empty.gradle").write_text("def nothing = 1\n")
        return self.run()

    def with_bare_profiler(self) -> "Job":
        """Its daemon samples itself as under gprof, and nothing else is recorded or read."""
        machine = "arm64" if os.uname().machine == "aarch64" else "x64"
        with zipfile.ZipFile(Path.home() / ".m2/repository/tools/profiler/async-profiler/4.5/async-profiler-4.5.jar") as jar:
            library = jar.extract(f"linux-{machine}/libasyncProfiler.so", self.home)
        options = f"start,event=ctimer,interval=10ms,jfr,chunktime=5s,file={self.home}/bare.jfr"
        properties = self.project / "gradle.properties"
        properties.write_text(f"{properties.read_text().strip()} -agentpath:{library}={options}\n")
        return self


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gprof", type=lambda path: str(Path(path).resolve()), help="a release build")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--configuration-cache", action="store_true")
    options = parser.parse_args()
    arguments = ["jar", *["--configuration-cache"] * options.configuration_cache]
    wrapper = [options.gprof, "run", "--strict", "--"]
    with tempfile.TemporaryDirectory() as temporary:
        plain = Job(Path(temporary, "plain"), arguments, None)
        plain.run()
        empty, bare, first, kept = (Job(Path(temporary, name), arguments, plain.home / "caches") for name in ["empty", "bare", "first", "kept"])
        modes: dict[str, Mode] = {
            "without": plain.run,
            "empty script": empty.under_empty_script,
            "async-profiler": bare.with_bare_profiler().run,
            "first job": lambda: first.forgetting().run(*wrapper),
            "kept home": lambda: kept.run(*wrapper),
        }
        in_turns("Cold job", modes, 1, options.rounds)
        rounds = [at_once(list(modes.values())) for _ in range(options.rounds // 2)]
        show("Cold jobs at once, CPU time", {name: [costs[at].cpu_ms for costs in rounds] for at, name in enumerate(modes)})


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""What recording costs a build, from interleaved runs in one warm daemon."""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
GRADLE = TOOLS / "gradle-9.3.1/bin/gradle"
JAVA_HOME = TOOLS / "gradle-9.3.1/lib/jvm"

Mode = Callable[[], float]


def generate(project: Path, modules: int, classes: int) -> None:
    """A Java build whose last module also runs a JUnit test in a JVM of its own."""
    project.mkdir()
    names = [f"m{index}" for index in range(modules)]
    (project / "settings.gradle").write_text("".join(f"include '{name}'\n" for name in names))
    (project / "gradle.properties").write_text("org.gradle.jvmargs=-Xmx2g\n")
    for name in names:
        sources = project / name / "src/main/java"
        sources.mkdir(parents=True)
        (project / name / "build.gradle").write_text("plugins { id 'java' }\n")
        for index in range(classes):
            methods = "".join(
                f"Map<Integer, List<String>> f{n}(List<String> a) {{ return a.stream().map(s -> s + {n})"
                ".collect(Collectors.groupingBy(String::length)); }\n"
                for n in range(20)
            )
            imports = "import java.util.*; import java.util.stream.*;"
            (sources / f"C{index}.java").write_text(f"{imports} class C{index} {{\n{methods}}}")
    tests = project / names[-1] / "src/test/java"
    tests.mkdir(parents=True)
    (tests / "PrimeTest.java").write_text(
        "public class PrimeTest { @org.junit.Test public void search() { for (int i = 0; i < 40; i++)"
        " java.math.BigInteger.ONE.shiftLeft(600 + i).nextProbablePrime(); } }"
    )
    with (project / names[-1] / "build.gradle").open("a") as script:
        script.write(f"repositories {{ maven {{ url = '{Path.home() / '.m2/repository'}' }} }}\n")
        script.write("dependencies { testImplementation 'junit:junit:4.13.2' }\n")


class Bench:
    def __init__(self, folder: Path, gprof: str) -> None:
        self.folder, self.binary = folder, gprof
        self.environment = {**os.environ, "JAVA_HOME": str(JAVA_HOME)}
        installation = GRADLE.resolve().parents[1]
        java = [JAVA_HOME / "bin/java", "-cp", f"{installation}/lib/*", HERE / "Builds.java", installation]
        self.driver = subprocess.Popen(
            [str(word) for word in java], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=self.environment
        )

    def gprof(self, command: str, project: Path) -> None:
        home = self.folder / "installed"
        subprocess.run([self.binary, command, "-g", home], cwd=project, check=True, capture_output=True)

    def build(self, home: str, project: Path, arguments: list[str]) -> float:
        assert self.driver.stdin and self.driver.stdout
        print(self.folder / home, project, *arguments, sep="\t", file=self.driver.stdin, flush=True)
        return float(self.driver.stdout.readline())

    def profiled(self, project: Path, arguments: list[str]) -> float:
        self.gprof("enable", project)
        milliseconds = self.build("installed", project, arguments)
        self.gprof("disable", project)
        return milliseconds

    def bare(self, project: Path, arguments: list[str]) -> float:
        """The build between a start and a stop by jattach, of the library that gprof loaded."""
        pid = next((self.folder / "installed/daemon").glob("*/daemon-*.out.log")).name.split("-")[1].split(".")[0]
        maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
        library = next(line.split()[-1] for line in maps if "asyncProfiler" in line)

        def jattach(options: str) -> float:
            start = time.perf_counter()
            subprocess.run(["jattach", pid, "load", library, "true", options], check=True, capture_output=True)
            return (time.perf_counter() - start) * 1000

        total = jattach("start,event=ctimer,interval=10ms,threads") + self.build("installed", project, arguments)
        return total + jattach(f"stop,collapsed,threads,file={self.folder}/bare.collapsed")

    def close(self) -> None:
        self.driver.communicate()
        for home in ("installed", "absent"):
            subprocess.run([GRADLE, "--stop", "-g", self.folder / home], env=self.environment, check=False, capture_output=True)


def compare(title: str, modes: dict[str, Mode], warm_ups: int, rounds: int) -> None:
    """Prints each mode's median, and the median of its differences from the first mode in the same round."""
    times: dict[str, list[float]] = {name: [] for name in modes}
    shuffler = random.Random(1)
    for round_number in range(warm_ups + rounds):
        for name in shuffler.sample(list(modes), len(modes)):
            milliseconds = modes[name]()
            if round_number >= warm_ups:
                times[name].append(milliseconds)
    base = next(iter(times.values()))
    print(f"{title}: {rounds} rounds, load {os.getloadavg()[0]:.1f}")
    for name, values in times.items():
        print(f"  {name}:", *(round(value) for value in values), file=sys.stderr)
        low, extra, high = statistics.quantiles([value - other for value, other in zip(values, base, strict=True)])
        ratio = statistics.median(value / other for value, other in zip(values, base, strict=True))
        print(f"  {name:<16}{statistics.median(values):9.1f} ms {extra:+8.1f} ms ({low:+.1f} to {high:+.1f})  x{ratio:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gprof", type=lambda path: str(Path(path).resolve()), help="a release build")
    parser.add_argument("--only", choices=["no-op", "rebuild"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        small, large, keeper = folder / "small", folder / "large", folder / "keeper"
        generate(small, 10, 1)
        generate(large, 10, 70)
        generate(keeper, 1, 0)
        bench = Bench(folder, options.gprof)
        try:
            # Another enabled project keeps the init script installed between rounds.
            bench.gprof("enable", keeper)
            bench.profiled(small, ["jar"])
            if options.only != "rebuild":
                no_op: dict[str, Mode] = {
                    "not enabled": lambda: bench.build("installed", small, ["jar"]),
                    "bare jattach": lambda: bench.bare(small, ["jar"]),
                    "gprof": lambda: bench.profiled(small, ["jar"]),
                }
                compare("No-op build", no_op, 30, 60)
                inert: dict[str, Mode] = {
                    "no init script": lambda: bench.build("absent", small, ["jar"]),
                    "not enabled": no_op["not enabled"],
                }
                compare("No-op build, in two daemons", inert, 200, 100)
            if options.only != "no-op":
                everything = ["test", "jar", "--rerun-tasks"]
                rebuild: dict[str, Mode] = {
                    "not enabled": lambda: bench.build("installed", large, everything),
                    "gprof": lambda: bench.profiled(large, everything),
                }
                compare("Rebuild", rebuild, 3, 18)
        finally:
            bench.close()


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""What recording costs a build, from interleaved runs in one warm daemon."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from costs import Cgroup, Cost, Mode, at_once, in_turns, show

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
GRADLE = TOOLS / "gradle-9.3.1/bin/gradle"
JAVA_HOME = TOOLS / "gradle-9.3.1/lib/jvm"
REBUILD = ["test", "jar", "--rerun-tasks"]


def generate(project: Path, modules: int, classes: int, size: int = 20) -> None:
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
                for n in range(size)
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
        self.folder, self.binary, self.group = folder, gprof, Cgroup()
        folder.mkdir()
        self.environment = {**os.environ, "JAVA_HOME": str(JAVA_HOME)}
        installation = GRADLE.resolve().parents[1]
        java = [JAVA_HOME / "bin/java", "-cp", f"{installation}/lib/*", HERE / "Builds.java", installation]
        self.driver = subprocess.Popen(
            self.group.command(*java), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=self.environment
        )

    def gprof(self, command: str, project: Path) -> None:
        home = self.folder / "installed"
        subprocess.run([self.binary, command, "-g", home], cwd=project, check=True, capture_output=True)

    def build(self, home: str, project: Path, arguments: list[str]) -> Cost:
        assert self.driver.stdin and self.driver.stdout
        before = self.group.cpu_ms()
        print(self.folder / home, project, *arguments, sep="\t", file=self.driver.stdin, flush=True)
        milliseconds = float(self.driver.stdout.readline())
        # What the build left running, such as the JIT compiler or gprof's summary, is its cost and not the next one's.
        time.sleep(0.2)
        return Cost(milliseconds, self.group.cpu_ms() - before)

    def profiled(self, project: Path, arguments: list[str]) -> Cost:
        self.gprof("enable", project)
        cost = self.build("installed", project, arguments)
        self.gprof("disable", project)
        return cost

    def configured(self, project: Path, arguments: list[str], settings: str) -> Cost:
        (project / "gprof.toml").write_text(settings)
        return self.profiled(project, arguments)

    def fingerprinted(self, project: Path, arguments: list[str], is_on: bool) -> Cost:
        return self.configured(project, arguments, f"fingerprints = {str(is_on).lower()}\nkeep = 0\nkeep_size = 0\n")

    def daemon(self, home: str) -> str:
        return next((self.folder / home / "daemon").glob("*/daemon-*.out.log")).name.split("-")[1].split(".")[0]

    def live_bytes(self, home: str) -> int:
        """After a full collection, which leaves what is softly reachable."""
        histogram = subprocess.check_output([JAVA_HOME / "bin/jcmd", self.daemon(home), "GC.class_histogram"], text=True)
        rows = (line.split() for line in histogram.splitlines() if "Filler" not in line)
        return sum(int(row[2]) for row in rows if len(row) > 3 and row[1].isdigit())

    def bare(self, project: Path, arguments: list[str]) -> Cost:
        """The build between a start and a stop by jattach, of the library that gprof loaded."""
        pid = self.daemon("installed")
        maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
        library = next(line.split()[-1] for line in maps if "asyncProfiler" in line)

        def jattach(options: str) -> Cost:
            start, before = time.perf_counter(), self.group.cpu_ms()
            # A shell to put it in the cgroup would add to its time, so its own CPU time is taken from its exit.
            process = subprocess.Popen(["jattach", pid, "load", library, "true", options], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            return Cost((time.perf_counter() - start) * 1000, self.group.cpu_ms() - before + (usage.ru_utime + usage.ru_stime) * 1000)

        total = jattach("start,event=ctimer,interval=10ms,threads") + self.build("installed", project, arguments)
        return total + jattach(f"stop,collapsed,threads,file={self.folder}/bare.collapsed")

    def stop(self, home: str) -> None:
        subprocess.run([GRADLE, "--stop", "-g", self.folder / home], env=self.environment, check=True, capture_output=True)
        shutil.rmtree(self.folder / home / "daemon")

    def close(self) -> None:
        self.driver.communicate()
        self.group.close()


def rebuilds_at_once(benches: list[Bench], rounds: int) -> None:
    """Two daemons differ a little for good, so in each round each of them is recorded once."""
    def rebuild(bench: Bench, is_recorded: bool) -> Mode:
        project = bench.folder / "large"
        return lambda: bench.profiled(project, REBUILD) if is_recorded else bench.build("installed", project, REBUILD)

    times: dict[str, list[float]] = {"not enabled": [], "gprof": []}
    for _ in range(2 + rounds):
        first, second = (at_once([rebuild(bench, bench is recorded) for bench in benches]) for recorded in benches)
        times["not enabled"].append((first[1] + second[0]).cpu_ms / 2)
        times["gprof"].append((first[0] + second[1]).cpu_ms / 2)
    show("Rebuilds at once, CPU time", {name: values[2:] for name, values in times.items()})


def fingerprints(bench: Bench, project: Path, rebuilds: int) -> None:
    """Recording with and without fingerprints, on 100 projects with 10,000 source files."""
    generate(project, 100, 100, 0)
    with (project / "settings.gradle").open("a") as script:
        script.write("gradle.afterProject { p -> if (p.name ==~ /m\\d\\d/) p.dependencies.add('implementation', p.project(\":m${p.name[1]}\")) }\n")

    def modes(arguments: list[str]) -> dict[str, Mode]:
        return {"without": lambda: bench.fingerprinted(project, arguments, False), "with": lambda: bench.fingerprinted(project, arguments, True)}

    def stored() -> int:
        files = [*project.glob(".profiles/.fingerprints/*"), *project.glob(".profiles/*.inputs")]
        return sum(file.stat().st_size for file in files)

    bench.fingerprinted(project, ["jar"], True)
    first = stored()
    in_turns("No-op build, fingerprints", modes(["jar"]), 8, 20)
    print(f"  Fingerprints took {first / 1000:.0f} kB for the first build, and {(stored() - first) / 28_000:.1f} kB for each further one")
    in_turns("Rebuild, fingerprints", modes(["jar", "--rerun-tasks"]), 1, rebuilds)


def heap(bench: Bench, project: Path) -> None:
    """What a daemon holds, and what it keeps each time that it goes from a configured build to a configuration cache hit."""
    bench.gprof("enable", project)
    for home in ("absent", "installed"):
        bench.build(home, project, ["jar"])
        bench.stop(home)
        sizes = []
        for _ in range(3):
            for arguments in [["jar", "--configuration-cache"], ["jar"]] * 15:
                bench.build(home, project, arguments)
            sizes.append(bench.live_bytes(home))
        print(f"Heap with gprof {home}: {sizes[0] / 1e6:.1f} MB, and {(sizes[2] - sizes[0]) / 30_000:+.0f} kB for each switch", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gprof", type=lambda path: str(Path(path).resolve()), help="a release build")
    parser.add_argument("--only", choices=["no-op", "not-enabled", "rebuild", "rebuild-cpu", "fingerprints", "heap"])
    parser.add_argument("--rebuilds", type=int, default=40, help="how many rounds of the rebuild")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "one")
        small, large = folder / "small", folder / "large"
        names = ["one", "other"] if options.only in (None, "rebuild-cpu") else ["one"]
        benches = [Bench(Path(temporary, name), options.gprof) for name in names]
        bench = benches[0]
        try:
            for each in benches:
                generate(each.folder / "large", 10, 70)
                generate(each.folder / "keeper", 1, 0)
                # Another enabled project keeps the init script installed between rounds.
                each.gprof("enable", each.folder / "keeper")
            generate(small, 10, 1)
            bench.profiled(small, ["jar"])
            if options.only in (None, "no-op"):
                no_op: dict[str, Mode] = {
                    "not enabled": lambda: bench.build("installed", small, ["jar"]),
                    "bare jattach": lambda: bench.bare(small, ["jar"]),
                    "gprof": lambda: bench.configured(small, ["jar"], ""),
                    "no timeline": lambda: bench.configured(small, ["jar"], "timeline = false"),
                }
                in_turns("No-op build", no_op, 30, 60)
            if options.only in (None, "not-enabled"):
                # Both daemons must be as warm.
                bench.stop("installed")
                inert: dict[str, Mode] = {
                    "no init script": lambda: bench.build("absent", small, ["jar"]),
                    "not enabled": lambda: bench.build("installed", small, ["jar"]),
                }
                in_turns("No-op build, in two daemons", inert, 60, 60)
            if options.only in (None, "rebuild"):
                rebuild: dict[str, Mode] = {
                    "not enabled": lambda: bench.build("installed", large, REBUILD),
                    "gprof": lambda: bench.profiled(large, REBUILD),
                }
                in_turns("Rebuild", rebuild, 3, options.rebuilds)
            if options.only in (None, "rebuild-cpu"):
                rebuilds_at_once(benches, options.rebuilds // 4)
            if options.only in (None, "fingerprints"):
                fingerprints(bench, folder / "wide", 8)
            if options.only in (None, "heap"):
                heap(bench, small)
        finally:
            for each in benches:
                each.close()


if __name__ == "__main__":
    main()

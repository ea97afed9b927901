#!/usr/bin/env python3
"""Runs gradle-profiler and gprof on the same scenarios, and compares their medians and their time to an answer.

    cargo build --release && scripts/install-test-tools && benchmarks/scenarios.py target/release/gprof

Maven fetches gradle-profiler. Each tool gets a new copy of the project and an empty Gradle user home.
"""

import argparse
import csv
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
ENVIRONMENT = TOOLS / "gradle-8.11.1"
GRADLE = ENVIRONMENT / "share/gradle-8.11.1"
JAVA_HOME = ENVIRONMENT / "lib/jvm"
# Without the optimising compiler a daemon is warm after a few builds, which keeps this short.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
CLASSES = 60

# Gradle's own jars stand in for the Tooling API, which is not on Maven Central.
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>local</groupId><artifactId>peer</artifactId><version>1</version>
<dependencies><dependency>
<groupId>org.gradle.profiler</groupId><artifactId>gradle-profiler</artifactId><version>0.26.0</version>
<exclusions>
<exclusion><groupId>org.gradle</groupId><artifactId>*</artifactId></exclusion>
<exclusion><groupId>*</groupId><artifactId>perfetto-trace-proto</artifactId></exclusion>
</exclusions></dependency></dependencies></project>"""

SCENARIOS = """default-scenarios = [up_to_date, abi, abi_cli]
up_to_date { tasks = [assemble] }
abi = ${up_to_date} { apply-abi-change-to = "core/src/main/java/core/Part0.java" }
abi_cli = ${abi} { run-using = cli }
clean = ${up_to_date} { cleanup-tasks = [clean] }
cold = ${up_to_date} { daemon = cold }
no_daemon = ${up_to_date} { daemon = none }
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def make_project(root: Path) -> None:
    write(root / "settings.gradle", "include 'core', 'app'")
    script = "subprojects { apply plugin: 'java' }\nproject(':app') { dependencies { implementation project(':core') } }"
    write(root / "build.gradle", script)
    write(root / "gradle.properties", f"org.gradle.jvmargs=-Xmx1g {QUICK_JVM}")
    write(root / "performance.scenarios", SCENARIOS)
    for project in ["core", "app"]:
        for number in range(CLASSES):
            body = "return words.stream().map(String::trim).filter(word -> core.Part0.class != null).count();"
            source = f"public class Part{number} {{ public long count(java.util.List<String> words) {{ {body} }} }}"
            write(root / f"{project}/src/main/java/{project}/Part{number}.java", f"package {project};\n{source}\n")


def gradle_profiler(folder: Path) -> list[str]:
    write(folder / "pom.xml", POM)
    resolve = ["mvn", "--batch-mode", "--quiet", "dependency:build-classpath", "-Dmdep.outputFile=jars"]
    subprocess.run(resolve, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    jars = os.pathsep.join([(folder / "jars").read_text(), f"{GRADLE}/lib/*"])
    return [f"{JAVA_HOME}/bin/java", "-cp", jars, "org.gradle.profiler.Main", "--benchmark"]


def measure(command: list[str], folder: Path, arguments: list[str]) -> tuple[list[float], float]:
    """The measured times in milliseconds, and the seconds that the whole command took."""
    make_project(folder)
    variables = {
        "JAVA_HOME": str(JAVA_HOME),
        "GRADLE_USER_HOME": str(folder / "gradle-user-home"),
        "GPROF_RUNTIME_FOLDER": str(folder / "runtime"),
    }
    shared = ["--scenario-file", "performance.scenarios", "--gradle-version", str(GRADLE), "--output-dir", "out"]
    start = time.monotonic()
    done = subprocess.run(
        command + shared + arguments, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    seconds = time.monotonic() - start
    if done.returncode != 0:
        raise SystemExit(done.stdout + done.stderr)
    rows = csv.reader((folder / "out/benchmark.csv").read_text().splitlines())
    return [float(row[1]) for row in rows if row[0].startswith("measured")], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gprof", type=Path)
    parser.add_argument("--warm-ups", default="5")
    parser.add_argument("--runs", type=int, default=7, help="at least 2")
    parser.add_argument(
        "--scenarios", nargs="+", default=["up_to_date", "abi", "abi_cli"], help="also clean, cold and no_daemon"
    )
    options = parser.parse_args()
    print("| Scenario | Tool | Median | Quartiles | Time to an answer |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        tools = [("gradle-profiler", gradle_profiler(folder)), ("gprof", [str(options.gprof.resolve()), "bench"])]
        for scenario in options.scenarios:
            arguments = ["--warmups", options.warm_ups, "--iterations", str(options.runs), scenario]
            for name, command in tools:
                times, seconds = measure(command, folder / scenario / name, arguments)
                low, median, high = statistics.quantiles(times, method="inclusive")
                figures = f"{median:.0f} ms | {low:.0f} to {high:.0f} ms | {seconds:.0f} s"
                print(f"| `{scenario}` | {name} | {figures} |", flush=True)
            # So that a drifting machine favours neither.
            tools.reverse()


if __name__ == "__main__":
    main()

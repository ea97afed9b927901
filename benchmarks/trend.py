#!/usr/bin/env python3
"""How well `gprof trend` finds steps in seeded series, and how quickly it reads a history or asks a server."""

import argparse
import json
import math
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
SERIES, LENGTH = 1000, 60


def noisy(dice: random.Random, deviation: float, count: int) -> Iterator[float]:
    """Log-normal noise that a third of the last build's carries into, and a much slower build in twenty."""
    noise = dice.gauss(0, deviation)
    for _ in range(count):
        noise = 0.3 * noise + dice.gauss(0, deviation * math.sqrt(1 - 0.3**2))
        yield math.exp(noise) * (dice.uniform(1.3, 3) if dice.random() < 0.05 else 1)


def summary(dice: random.Random, number: int, series: int, wall_ms: int) -> str:
    modules = dice.sample(range(200), 12)
    return json.dumps(
        {
            "id": f"{dice.getrandbits(128):032x}",
            "build": number,
            "started": datetime.fromtimestamp(1_767_225_600 + 200 * number, UTC).isoformat(),
            "wall_ms": wall_ms,
            "processes": 1,
            "project": "shop",
            "tasks": [f"task{series}"],
            "kind": "build",
            "outcome": "success",
            "cold": False,
            "task_counts": {"executed": 40, "from_cache": 0, "up_to_date": 100},
            "commit": f"{dice.getrandbits(160):040x}",
            "branch": "main",
            "host_role": "ci",
            "host": f"host{dice.randrange(50)}",
            "categories": [[name, wall_ms // 5] for name in ("compilation", "tests", "configuration", "checks", "other")],
            "owners": [[f":module{module}:compileJava", wall_ms // 12] for module in modules],
            "findings": [{"id": "eager-tasks", "owner": f"module{modules[0]}/build.gradle", "cost_ms": 300}],
            "roots": [{"task": f":module{module}:compileJava", "reason": "input-changed", "cost_ms": 900, "is_fault": False} for module in modules[:3]],
        },
        separators=(",", ":"),
    )


def write(project: Path, series: list[list[float]]) -> Path:
    """Series `s` has the builds from `s * LENGTH` on, if all are that long."""
    dice, history = random.Random(2), project / ".profiles/.history"
    history.parent.mkdir(exist_ok=True)
    builds = ((at, ms) for at, times in enumerate(series) for ms in times)
    history.write_text("".join(summary(dice, number, at, round(ms)) + "\n" for number, (at, ms) in enumerate(builds)))
    return history


def accuracy(gprof: str, project: Path) -> None:
    for deviation in (0.03, 0.05, 0.08):
        dice = random.Random(1)
        places = [dice.randrange(10, LENGTH - 10) for _ in range(SERIES)]
        sizes = [1.2 if at % 2 else 0.8 for at in range(SERIES)] + [1.0] * SERIES
        noises = [list(noisy(dice, deviation, LENGTH)) for _ in sizes]
        write(project, [[20_000 * n * (size if at >= place else 1) for at, n in enumerate(noise)] for noise, size, place in zip(noises, sizes, places * 2, strict=True)])
        answer = json.loads(subprocess.run([gprof, "trend", "--format", "json"], cwd=project, check=True, capture_output=True).stdout)
        steps = [divmod(step["build"], LENGTH) for step in answer["steps"]]
        found = {series for series, at in steps if series < SERIES and abs(at - places[series]) <= 2}
        false = sum(series >= SERIES for series, _ in steps)
        print(f"noise {deviation:.0%}: {len(found)} of {SERIES} steps found within two builds; {false} false steps in {SERIES} flat series")


def timed(project: Path, commands: dict[str, list[str]]) -> None:
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(3):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, cwd=project, check=True, stdout=subprocess.DEVNULL)
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(values) for name, values in times.items()}
    for name, median in medians.items():
        print(f"  {name:<24}{median:7.2f} s  x{median / medians['gprof']:.2f}", flush=True)


def speed(gprof: str, project: Path) -> None:
    dice = random.Random(1)
    history = write(project, [[20_000 * n for n in noisy(dice, 0.05, 2000)] for _ in range(50)])
    print(f"100,000 summaries, {history.stat().st_size / 1e6:.0f} MB:")
    parse = f"import json\nfor line in open({str(history)!r}): json.loads(line)"
    timed(project, {"gprof": [gprof, "trend"], "Python, parsing alone": [sys.executable, "-c", parse]})


def server(gprof: str, project: Path) -> None:
    """Pushes 10,000 builds, and has the server copy them to a million with other ids and days."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    (project / "config.xml").write_text(
        f"<yandex><logger><level>error</level><console>1</console></logger><path>./</path><listen_host>127.0.0.1</listen_host>"
        f"<http_port>{port}</http_port><mark_cache_size>5368709120</mark_cache_size><users_config>config.xml</users_config>"
        "<profiles><default/></profiles><quotas><default/></quotas><users><default><password/><networks><ip>127.0.0.1</ip></networks>"
        "<profile>default</profile><quota>default</quota></default></users></yandex>"
    )

    def ask(sql: str) -> str:
        with urllib.request.urlopen(url, sql.encode()) as answer:
            return str(answer.read().decode().strip())

    dice = random.Random(1)
    write(project, [[20_000 * n for n in noisy(dice, 0.05, 200)] for _ in range(50)])
    with subprocess.Popen([TOOLS / "clickhouse-server", "--config-file=config.xml"], cwd=project, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(3)
            start = time.perf_counter()
            subprocess.run([gprof, "push", "--all", "--clickhouse", url], cwd=project, check=True)
            print(f"Pushing 10,000 summaries took {time.perf_counter() - start:.1f} s")
            changed = "'id', 'started', 'started_ms', 'copy'"
            rest = ", ".join(f"`{name}`" for name in ask(f"SELECT name FROM system.columns WHERE table = 'builds' AND name NOT IN ({changed})").split())
            for day in range(1, 100):
                ask(
                    f"INSERT INTO gprof.builds (id, started, started_ms, {rest}) SELECT lower(hex(MD5(concat(id, '{day}')))), "
                    f"started - {day * 2_000_000}, started_ms - {day * 2_000_000_000}, {rest} FROM gprof.builds WHERE started_ms >= 1767225600000"
                )
            ask("OPTIMIZE TABLE gprof.builds")
            print(f"{int(ask('SELECT count() FROM gprof.builds')):,} builds on the server:")
            one = "SELECT owners.name, sum(owners.wall_ms) FROM gprof.builds ARRAY JOIN owners GROUP BY owners.name"
            trend = [gprof, "trend", "--server", url]
            timed(project, {"gprof": trend, "gprof --by host": [*trend, "--by", "host"], "one sum of the owners": ["curl", "-fsS", url, "-d", one]})
        finally:
            process.terminate()


def main() -> None:
    parts = {"accuracy": accuracy, "speed": speed, "server": server}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gprof", type=lambda path: str(Path(path).resolve()), help="a release build")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](options.gprof, Path(folder))


if __name__ == "__main__":
    main()

"""Wall and CPU time of all that a build starts, and paired comparisons of them."""

import math
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    wall_ms: float
    cpu_ms: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.wall_ms + other.wall_ms, self.cpu_ms + other.cpu_ms)


Mode = Callable[[], Cost]


class Cgroup:
    """Counts the CPU time of daemons and orphans too. It needs a cgroup v2 of one's own, as
    `systemd-run --user --scope -p Delegate=yes` gives."""

    def __init__(self) -> None:
        mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
        mount = next(words[1] for words in mounts if words[2] == "cgroup2")
        own = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
        self.path = Path(tempfile.mkdtemp(prefix="gprof-", dir=Path(mount, own)))

    def command(self, *words: object) -> list[str]:
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(self.path / "cgroup.procs"), *map(str, words)]

    def cpu_ms(self) -> float:
        return int((self.path / "cpu.stat").read_text().split()[1]) / 1000

    def close(self) -> None:
        (self.path / "cgroup.kill").write_text("1")
        while "populated 1" in (self.path / "cgroup.events").read_text():
            time.sleep(0.02)
        self.path.rmdir()


def median_within(values: list[float]) -> tuple[float, float, float]:
    """The median, between the ends of the sign test's 95% interval."""
    ordered, count = sorted(values), len(values)
    outside = max(k for k in range(count // 2 + 1) if k == 0 or sum(math.comb(count, i) for i in range(k + 1)) <= 0.025 * 2**count)
    return ordered[outside], statistics.median(values), ordered[-1 - outside]


def show(title: str, times: dict[str, list[float]]) -> None:
    """Prints each mode's median, and the median of its differences from the first mode in the same round."""
    base = next(iter(times.values()))
    print(f"{title}: {len(base)} rounds, load {os.getloadavg()[0]:.1f}")
    for name, values in times.items():
        print(f"  {name}:", *(round(value) for value in values), file=sys.stderr)
        extras = [value - other for value, other in zip(values, base, strict=True)]
        ratios = [value / other for value, other in zip(values, base, strict=True)]
        extra = "{1:+8.1f} ms ({0:+.1f} to {2:+.1f})".format(*median_within(extras))
        ratio = "x{1:.3f} ({0:.3f} to {2:.3f})".format(*median_within(ratios))
        print(f"  {name:<16}{statistics.median(values):9.1f} ms {extra}  {ratio}  means x{sum(values) / sum(base):.3f}", flush=True)


def in_turns(title: str, modes: dict[str, Mode], warm_ups: int, rounds: int) -> None:
    costs: dict[str, list[Cost]] = {name: [] for name in modes}
    shuffler = random.Random(1)
    for _ in range(warm_ups + rounds):
        for name in shuffler.sample(list(modes), len(modes)):
            costs[name].append(modes[name]())
    show(f"{title}, wall time", {name: [cost.wall_ms for cost in own[warm_ups:]] for name, own in costs.items()})
    show(f"{title}, CPU time", {name: [cost.cpu_ms for cost in own[warm_ups:]] for name, own in costs.items()})


def at_once(modes: list[Mode]) -> list[Cost]:
    """A shared machine's speed swings from second to second, but alike for builds that run side by side. Only their
    CPU times can be compared."""
    with ThreadPoolExecutor(len(modes)) as threads:
        return list(threads.map(lambda mode: mode(), modes))

#!/usr/bin/env python3
"""Times `gprof gc` and `gprof frames` beside `wc -l`, on constructed logs, traces and dumps.

    cargo build --release && benchmarks/android/run.py

Needs 500 MB of temporary space and GNU time. Exits 1 when a target is missed.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LOG_BYTES = 500_000_000
MOST_TIMES_WC = 10
MOST_MEGABYTES = 100
# Ten times the frames may take this much longer per frame, for caches and noise.
MOST_SLOWDOWN = 1.5
# Every line must be parsed, not only searched, so this is held to the memory target alone.
FILTERED_LOG = "logcat, every line from the collector"

COLLECTION = (
    "Background concurrent copying GC freed 101481(5091KB) AllocSpace objects, 7(344KB) LOS objects,"
    " 49% free, {size}MB/512MB, paused 68us,1.2ms total 103.364ms"
)
HEADER = (
    "Flags,FrameTimelineVsyncId,IntendedVsync,Vsync,InputEventId,HandleInputStart,AnimationStart,"
    "PerformTraversalsStart,DrawStart,FrameDeadline,FrameInterval,FrameStartTime,SyncQueued,SyncStart,"
    "IssueDrawCommandsStart,SwapBuffers,FrameCompleted,DequeueBufferDuration,QueueBufferDuration,"
    "GpuCompleted,SwapBuffersCompleted,DisplayPresentTime,CommandSubmissionCompleted,"
)


def logcat(dice: random.Random, one_in: int) -> tuple[str, int]:
    """A stretch of log from 40 processes, and how many collections it holds."""
    lines, collections = [], 0
    for number in range(20_000):
        pid = 1000 + 50 * dice.randrange(40)
        message = f"onReceive: action=android.intent.action.BATTERY_CHANGED level={dice.getrandbits(40)}"
        if number % one_in == 0:
            message, collections = COLLECTION.format(size=dice.randrange(500)), collections + 1
        elif number % one_in == 1:
            message = f"Weak pointer dereference blocked for {dice.randrange(11, 90)} milliseconds."
        clock = f"12-08 12:20:{number // 1000:02}.{number % 1000:03}"
        lines.append(f"{clock} {pid:5} {pid + dice.randrange(8):5} I com.example.app: {message}\n")
    return "".join(lines), collections


def atrace(dice: random.Random, collecting: float) -> tuple[str, int]:
    """Nothing but marks, with a collection open for the given share of them."""
    lines: list[str] = []

    def mark(task: str, tid: int, payload: str) -> None:
        origin = f"{task:>16}-{tid:<5} ( 2100) [00{dice.randrange(8)}] ...1"
        lines.append(f"{origin} 958956.{len(lines):06}: tracing_mark_write: {payload}\n")

    for _ in range(10):
        mark("HeapTaskDaemon", 2110, "B|2100|Background concurrent copying GC")
        for step in range(1000):
            tid = 2100 + dice.randrange(8)
            mark("com.example.app", tid, "B|2100|" + dice.choice(["Choreographer#doFrame 16149055", "draw", "measure"]))
            mark("com.example.app", tid, "E|2100")
            if step == int(999 * collecting):
                mark("com.example.app", 2100, "B|2100|GetReferent blocked")
                mark("com.example.app", 2100, "E|2100")
                mark("HeapTaskDaemon", 2110, "E|2100")
                mark("HeapTaskDaemon", 2110, f"C|2100|Heap size (KB)|{dice.randrange(90_000)}")
    return "".join(lines), 10


def write_frames(path: Path, count: int) -> None:
    with path.open("w") as out:
        for first in range(0, count, 100):
            out.write(f"\tapp/Main/android.view.ViewRootImpl@1 (visibility=0)\n---PROFILEDATA---\n{HEADER}\n")
            for number in range(first, first + 100):
                start = 314856675367713 + number * 8_333_333
                end = start + 6_000_000 + number * 7919 % 12_000_000
                ui = [start + step * 500_000 for step in range(1, 9)]
                row = [0, number, start, start, 0, *ui[:4], start + 16_666_666, start, 8_333_333, *ui[4:], end]
                out.write(",".join(map(str, [*row, 9000, 9000, end, ui[7], 0, ui[7]])) + ",\n")
            out.write("---PROFILEDATA---\n")


@dataclass
class Race:
    seconds: float
    wc_seconds: float
    megabytes: float
    report: str

    def __str__(self) -> str:
        ratio = self.seconds / self.wc_seconds
        return f"{self.seconds:.2f} s | {self.wc_seconds:.3f} s | {ratio:.1f} | {self.megabytes:.0f} MB"


def timed(command: list[str]) -> tuple[float, float, str]:
    # A child's own resource usage starts from this script's memory, so GNU time measures it.
    start = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", *command], capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout


def race(command: list[str], path: Path, runs: int) -> Race:
    """The best time of each, taking turns."""
    rounds = [(timed([*command, str(path), "--format", "json"]), timed(["wc", "-l", str(path)])) for _ in range(runs)]
    seconds, wc_seconds = (min(turn[side][0] for turn in rounds) for side in (0, 1))
    return Race(seconds, wc_seconds, max(ours[1] for ours, _ in rounds), rounds[0][0][2])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gprof", default=str(ROOT / "target/release/gprof"))
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    logs: dict[str, Callable[[random.Random], tuple[str, int]]] = {
        "logcat, 1 line in 100 from the collector": lambda dice: logcat(dice, 200),
        FILTERED_LOG: lambda dice: logcat(dice, 2),
        "atrace, collecting 10% of the time": lambda dice: atrace(dice, 0.1),
        "atrace, always collecting": lambda dice: atrace(dice, 1.0),
    }
    missed = []
    print("| Input | gprof | `wc -l` | Ratio | Peak memory |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for name, make in logs.items():
            text, collections = make(random.Random(1))
            copies = LOG_BYTES // len(text) + 1
            with path.open("w") as out:
                out.writelines([text] * copies)
            result = race([options.gprof, "gc"], path, options.runs)
            if json.loads(result.report)["collections"] != collections * copies:
                raise SystemExit(f"{name}: the count of collections is wrong")
            print(f"| 500 MB of {name} | {result} |", flush=True)
            slow = name != FILTERED_LOG and result.seconds > MOST_TIMES_WC * result.wc_seconds
            if slow or result.megabytes > MOST_MEGABYTES:
                missed.append(name)
        per_frame = []
        for count in (100_000, 1_000_000):
            write_frames(path, count)
            result = race([options.gprof, "frames"], path, options.runs)
            if json.loads(result.report)["windows"][0]["frames"] != count:
                raise SystemExit("the count of frames is wrong")
            print(f"| {count:,} frames | {result} |", flush=True)
            per_frame.append(result.seconds / count)
        if per_frame[1] > MOST_SLOWDOWN * per_frame[0]:
            missed.append("frames in linear time")
    for name in missed:
        print(f"missed: {name}")
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())

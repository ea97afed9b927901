"""Projects, user homes and processes of a soak's own."""

import argparse
import contextlib
import hashlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
REPOSITORY = Path.home() / ".m2/repository"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
# Far more than a build takes: it turns a hang into a failure.
PATIENCE = 240

SCRIPT = """
plugins { id 'java' }
jar { preserveFileTimestamps = false; reproducibleFileOrder = true }
def holding = file('holding')
tasks.register('hold') { doLast { holding.text = ''; while (true) Thread.sleep(20) } }
tasks.register('work') {
    doLast { for (long end = System.nanoTime() + 300_000_000; System.nanoTime() < end;) (1..999).sum() }
}
"""


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.02)


class Lab:
    """A HOME whose processes can be told from all others, so that only they are ever signalled."""

    def __init__(self, folder: Path, binary: Path) -> None:
        self.folder, self.binary = folder, folder / "gprof"
        shutil.copy(binary, self.binary)
        (folder / ".m2").mkdir()
        (folder / ".m2/repository").symlink_to(REPOSITORY)

    def project(self, name: str, version: str, home: str = "profiled", script: str = SCRIPT) -> "Project":
        project = Project(self, self.folder / home / name, self.folder / home / "gradle-home", version)
        project.home.mkdir(parents=True, exist_ok=True)
        (project.home / "gradle.properties").write_text(f"org.gradle.jvmargs=-Xmx2g {QUICK_JVM}\n")
        project.write("settings.gradle", f"rootProject.name = '{name}'")
        project.write("build.gradle", script)
        project.write("gprof.toml", "keep = 0")
        project.write("src/main/java/Main.java", "class Main {}")
        return project

    def processes(self, text: str = "") -> list[int]:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                ours = f"HOME={self.folder}".encode() in (process / "environ").read_bytes().split(b"\0")
                if ours and text.encode() in (process / "cmdline").read_bytes().replace(b"\0", b" "):
                    found.append(int(process.name))
        return found

    def kill(self, text: str = "", sparing: Container[int] = ()) -> int:
        victims = [pid for pid in self.processes(text) if pid not in sparing]
        for pid in victims:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return len(victims)

    def settle(self) -> None:
        wait_for("gprof's processes to end", lambda: not self.processes(" hook "))


@contextlib.contextmanager
def open_lab(description: str | None, default_rounds: int) -> Iterator[tuple[Lab, int]]:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("gprof", type=Path, help="the binary")
    parser.add_argument("--rounds", type=int, default=default_rounds)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gprof-soak-") as folder:
        lab = Lab(Path(folder).resolve(), options.gprof)
        try:
            yield lab, options.rounds
        finally:
            wait_for("the lab's processes to end", lambda: not lab.kill())


class Running:
    """Its output goes to a file, since a daemon that it starts would hold a pipe open."""

    def __init__(self, words: list[str], folder: Path, environment: dict[str, str]) -> None:
        descriptor, self.log = tempfile.mkstemp(dir=environment["HOME"], suffix=".log")
        self.process = subprocess.Popen(
            words, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=descriptor, stderr=descriptor
        )
        os.close(descriptor)

    def output(self) -> str:
        return Path(self.log).read_text(errors="replace")

    def finish(self) -> int:
        self.process.communicate(timeout=PATIENCE)
        return self.process.returncode

    def succeeds(self) -> str:
        assert self.finish() == 0, self.output()
        return self.output()


@dataclass
class Project:
    lab: Lab
    path: Path
    home: Path
    version: str

    @property
    def java_home(self) -> Path:
        environment = TOOLS / f"gradle-{self.version}"
        return environment / "lib/jvm" if (environment / "lib/jvm").is_dir() else environment

    @property
    def launcher(self) -> Path:
        return TOOLS / f"gradle-{self.version}/bin/gradle"

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def start(self, *words: str | Path) -> Running:
        environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.lab.folder),
            "GPROF_RUNTIME_FOLDER": str(self.lab.folder / "runtime"),
            "GRADLE_USER_HOME": str(self.home),
            "GRADLE_OPTS": QUICK_JVM,
            "JAVA_HOME": str(self.java_home),
        }
        return Running([str(word) for word in words], self.path, environment)

    def gprof(self, *words: str | Path) -> Running:
        return self.start(self.lab.binary, *words)

    def gradle(self, *words: str) -> Running:
        return self.start(self.launcher, *words)

    def recordings(self, role: str = "gradle") -> list[Path]:
        """The whole ones' `.details`, oldest first."""
        found = (self.path / ".profiles").glob(f"{role}-profile-*.details")
        return sorted(found, key=lambda path: [int(number) for number in re.findall(r"\d+", path.name)])

    def outputs(self) -> dict[str, str]:
        files = (path for folder in ("classes", "libs") for path in (self.path / "build" / folder).rglob("*"))
        return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files if path.is_file()}

    def daemons(self) -> list[int]:
        logs = self.home.glob(f"daemon/{self.version}*/daemon-*.out.log")
        return sorted({int(re.findall(r"\d+", log.name)[0]) for log in logs} & set(self.lab.processes("GradleDaemon")))


def usage(daemon: int) -> str:
    """What a daemon holds after a full collection."""

    def ask(*command: str) -> str:
        return subprocess.run(["jattach", str(daemon), *command], check=True, capture_output=True, text=True).stdout

    ask("jcmd", "GC.run")
    rows = [line.split() for line in ask("inspectheap", "-live").splitlines()]
    heap = next(int(row[2]) for row in rows if row[:1] == ["Total"])
    own = sum(int(row[1]) for row in rows if len(row) > 3 and row[3].startswith("gprof."))
    metaspace = int(re.findall(r"Metaspace\s+used (\d+)K", ask("jcmd", "GC.heap_info"))[0])
    threads, files = (len(os.listdir(f"/proc/{daemon}/{name}")) for name in ("task", "fd"))
    resident = int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{daemon}/status").read_text())[0])
    return (
        f"heap {heap / 1e6:.1f} MB, metaspace {metaspace / 1e3:.1f} MB, resident {resident / 1e3:.0f} MB, "
        f"{threads} threads, {files} files, {own} objects of gprof's"
    )

"""gprof.exe under Wine, with a Windows JDK and real Gradle. Run it with scripts/test-windows."""

import gzip
import http.server
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ["GPROF_TEST_TOOLS"])
GRADLE = TOOLS / "gradle-9.3.1/share/gradle-9.3.1/bin/gradle.bat"
# Java 17's own selector damages Wine's heap when it is closed, and the JVM then crashes or hangs, with or without gprof.
OLDER_SELECTOR = "-Djava.nio.channels.spi.SelectorProvider=sun.nio.ch.WindowsSelectorProvider"
SCRIPT = """plugins { id 'java' }
tasks.register('slow') {
    inputs.property('builtAt', System.currentTimeMillis())
    def out = file('build/slow.txt')
    outputs.file(out)
    doLast {
        Thread.sleep(3000)
        out.text = 'done'
    }
}
tasks.register('greet') {
    def words = providers.gradleProperty('words').getOrElse('hello')
    doLast { println "[$words]" }
}
tasks.register('fail') { doLast { throw new GradleException('planted') } }
compileJava.options.fork = true
"""


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


class Machine:
    """A Wine prefix of its own, with a project whose path has a space and a letter beyond ASCII."""

    def __init__(self, folder, binary):
        self.folder, self.project, self.home = folder, folder / "my café", folder / "gradle home"
        self.binary = folder / "bin/gprof.exe"
        self.binary.parent.mkdir()
        shutil.copy(binary, self.binary)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "fixme-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
            "JAVA_HOME": windows(TOOLS / "windows-jdk/Library/lib/jvm"),
            "GRADLE_USER_HOME": windows(self.home),
            "GRADLE_OPTS": "-XX:TieredStopAtLevel=1",
            # A daemon gets the properties in org.gradle.jvmargs only after it has started.
            "JAVA_TOOL_OPTIONS": f"{OLDER_SELECTOR} -XX:ErrorFile=Z:{folder}/crash.log",
        }
        # Wine lacks the call that Gradle's file watcher needs, and hides the disk's type from the JVM's counters.
        options = "-Xmx1g -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+PerfBypassFileSystemCheck"
        self.write(self.home / "gradle.properties", f"org.gradle.vfs.watch=false\norg.gradle.jvmargs={options}\n")
        self.write(self.project / "settings.gradle", "")
        self.write(self.project / "build.gradle", SCRIPT)
        self.write(self.project / "src/main/java/A.java", "class A {}")
        self.write(self.project / "gradlew.bat", f'@call "{windows(GRADLE)}" %*\n@exit /b %ERRORLEVEL%\n')

    def boot(self):
        (self.folder / "prefix").mkdir()
        subprocess.run(["wineserver", "--persistent"], env=self.environment, check=True)
        self.run("winecfg", "-v", "win10")
        library = self.folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            subprocess.run(["x86_64-w64-mingw32-gcc", "-shared", "-o", library, Path(__file__).with_name("bcryptprimitives.c")], check=True)

    def stop(self):
        """Ends every process of this prefix, and no other."""
        for flag in ("--kill", "--wait"):
            subprocess.run(["wineserver", flag], env=self.environment, check=False)

    @staticmethod
    def write(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, newline="\r\n")

    def run(self, *words, code=0, cwd=None):
        """The output goes to files, since a daemon would hold a pipe open."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            command = ["wine", *map(str, words)]
            done = subprocess.run(command, cwd=cwd or self.project, env=self.environment, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, timeout=600, check=False)
            self.out, self.errors = ((file.seek(0), file.read().decode(errors="replace"))[1] for file in (out, errors))
        assert done.returncode == code, f"{words} exited with {done.returncode}:\n{self.out}\n{self.errors}"
        return self.out

    def gprof(self, *words, **options):
        return self.run(self.binary, *words, **options)

    def json(self, *words, **options):
        return json.loads(self.gprof(*words, "--format", "json", **options))

    def gradle(self, *words, **options):
        return self.run("cmd", "/c", "gradlew.bat", *words, **options)

    def profiled(self, *words, **options):
        return self.gprof("run", "--", "gradlew.bat", *words, **options)

    def check_for_crash(self):
        """Gradle replaces a daemon that has crashed, so nothing else would tell."""
        log = self.folder / "crash.log"
        if log.exists():
            text = log.read_text(errors="replace")
            log.unlink()
            raise AssertionError(f"a JVM crashed:\n{text[:1000]}")

    def builds(self):
        return len(list(self.project.glob(".profiles/gradle-profile-*.details")))


def a_planted_fault_is_named_to_its_line(machine):
    machine.profiled("slow", "jar")
    report = machine.json("report")
    assert (report["outcome"], report["backend"]) == ("success", "jfr"), report
    found = [one for one in report["findings"] if one["location"] == "build.gradle:7"]
    assert found and 2500 < found[0]["cost_ms"] <= report["wall_ms"], report["findings"]
    assert sum(one["wall_ms"] for one in report["breakdown"]) == report["wall_ms"]
    assert report["cpu_ms"] > 0
    forks = [one for one in report["processes"] if one["role"] == "worker"]
    assert forks or report["missed"], report["processes"]
    print("   the compiler's JVM was", "recorded" if forks else f"missed: {report['missed']}")
    for file in machine.project.glob(".profiles/*.timeline"):
        assert machine.folder.name not in file.read_text(), file


def why_names_inputs_from_the_projects_root(machine):
    machine.write(machine.project / "src/main/java/A.java", "class A { int edited; }")
    machine.profiled("slow", "jar")
    roots = {root["task"]: root for root in machine.json("why")["roots"]}
    assert roots[":slow"]["location"] == "build.gradle:3", roots
    assert [one["file"] for one in roots[":compileJava"]["inputs"]] == ["src/main/java/A.java"], roots
    assert roots[":compileJava"]["cascade"] == [":jar"], roots


def the_outcome_the_exit_code_and_the_arguments_are_unchanged(machine):
    words = ["-q", "greet", "fail", "-Pwords=a b"]
    plain = machine.gradle(*words, code=1)
    assert "[a b]" in plain and "planted" in machine.errors
    assert machine.profiled(*words, code=1).startswith(plain) and "planted" in machine.errors
    assert machine.json("report")["outcome"] == "failure"
    machine.gprof("run", "--", "cmd", "/c", "exit 42", code=42)


def an_enabled_project_is_recorded_and_a_cache_hit_stays_one(machine):
    words, before = ["greet", "--configuration-cache"], machine.builds()
    assert "entry stored" in machine.gradle(*words)
    assert machine.builds() == before
    machine.gprof("enable")
    assert "not enabled" not in machine.gprof("status") and "my café" in machine.out
    assert "entry reused" in machine.gradle(*words)
    assert machine.builds() == before + 1 and machine.json("report")["configuration_cache"] == "hit"
    machine.gprof("disable", "--all")
    assert "not enabled" in machine.gprof("status")
    assert not (machine.home / "init.d/gprof.gradle").exists() and not (machine.home / "gprof/agent.jar").exists()


def every_reader_gives_what_it_gives_on_linux(machine, linux):
    def same(folder, *words):
        done = subprocess.run([linux, *words, "--format", "json"], cwd=folder, env={"HOME": str(machine.folder)}, check=True, capture_output=True)
        ours, theirs = machine.json(*words, cwd=folder), json.loads(done.stdout)
        assert ours == theirs, (words, {key: (value, theirs[key]) for key, value in ours.items() if value != theirs[key]})

    for command in ("report 1", "why 2", "what-if 2", "hot 1", "diff 1 2", "trend"):
        same(machine.project, *command.split())
    with tarfile.open(REPOSITORY / "fixtures/recordings/test-forking.tar.xz") as archive:
        archive.extractall(machine.folder / "from linux", filter="data")
    machine.write(machine.folder / "from linux/planted/settings.gradle", "")
    same(machine.folder / "from linux/planted", "report")
    machine.gprof("list")
    machine.gprof("gc", "1")
    machine.gprof("share", "1", "-o", r"..\shared.zip")
    assert machine.json("report", r"..\shared.zip")["wall_ms"] == machine.json("report", "1")["wall_ms"]
    for command in ("report 1 -o ré.html", r"convert .profiles\gradle-profile-1.jfr -o a.svg", r"sanitize .PROFILES\gradle-profile-1.jfr -o a.collapsed"):
        machine.gprof(*command.split())
        assert (machine.project / command.split()[-1]).stat().st_size > 0


def files_of(project):
    return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}


def audit_names_the_task_that_always_runs(machine):
    before = files_of(machine.project / "src"), files_of(machine.project / "build")
    audit = json.loads(machine.gprof("audit", "--experiment", "repeat", "--format", "json", "--", "gradlew.bat", "slow", "jar"))
    text = json.dumps(audit["experiments"])
    assert ":slow" in text and "builtAt" in text and ":compileJava" not in text, text
    assert before == (files_of(machine.project / "src"), files_of(machine.project / "build"))


def fix_proves_a_setting_and_applies_it_with_windows_line_ends(machine):
    project = machine.folder / "slow to configure"
    machine.write(project / "settings.gradle", "")
    machine.write(project / "build.gradle", "plugins { id 'base' }\nThread.sleep(2000)\ntasks.register('pack', Zip) { from 'settings.gradle' }\n")
    machine.write(project / "gradle.properties", "group=shop\n")
    shutil.copy(machine.project / "gradlew.bat", project)
    machine.gprof("fix", "--only", "configuration-cache", "--apply", "--", "gradlew.bat", "pack", cwd=project)
    assert (project / "gradle.properties").read_bytes() == b"group=shop\r\norg.gradle.configuration-cache=true\r\n", machine.out
    assert not (project / "build").exists()


def push_sends_what_its_dry_run_shows(machine):
    received = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        words = ["push", "1", "--otlp", f"http://127.0.0.1:{server.server_port}"]
        assert ":slow" in machine.gprof(*words, "--dry-run") and not received
        machine.gprof(*words)
        machine.gprof(*words)
        server.shutdown()
    [(path, body)] = received
    assert path == "/v1/traces" and b":slow" in body and machine.folder.name.encode() not in body, path


def the_platforms_unit_tests_pass(machine, unit_tests):
    print("  ", machine.run(unit_tests, "platform::", "--test-threads=1").strip().splitlines()[-1])
    assert " 0 passed" not in machine.out


def main():
    binary, unit_tests, linux = (Path(path).resolve() for path in sys.argv[1:])
    with tempfile.TemporaryDirectory(prefix="gprof-windows-") as folder:
        machine, failed = Machine(Path(folder), binary), False
        try:
            machine.boot()
            for check, *arguments in [
                (the_platforms_unit_tests_pass, unit_tests),
                (a_planted_fault_is_named_to_its_line,),
                (why_names_inputs_from_the_projects_root,),
                (the_outcome_the_exit_code_and_the_arguments_are_unchanged,),
                (an_enabled_project_is_recorded_and_a_cache_hit_stays_one,),
                (every_reader_gives_what_it_gives_on_linux, linux),
                (push_sends_what_its_dry_run_shows,),
                (audit_names_the_task_that_always_runs,),
                (fix_proves_a_setting_and_applies_it_with_windows_line_ends,),
            ]:
                start = time.monotonic()
                try:
                    check(machine, *arguments)
                    machine.check_for_crash()
                    print(f"ok {check.__name__} ({time.monotonic() - start:.0f} s)", flush=True)
                except AssertionError as error:
                    failed = True
                    print(f"FAILED {check.__name__}: {error}\n{machine.out[-2000:]}\n{machine.errors[-2000:]}", flush=True)
        finally:
            machine.stop()
    sys.exit(failed)


if __name__ == "__main__":
    main()

"""Records a real Gradle daemon with async-profiler while it builds a generated project."""

import os
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

MAVEN = Path.home() / ".m2/repository/tools/profiler"
TOOLS = Path(os.environ.get("GPROF_TEST_TOOLS", Path.home() / ".cache/gprof-test-tools"))
GRADLE = TOOLS / "gradle-9.3.1"
JAVA_HOME = GRADLE / "lib/jvm"
PROJECTS = 24

PLUGIN = """package acme;
import org.gradle.api.*;
public class Conventions implements Plugin<Project> {
    public void apply(Project project) {
        project.getPluginManager().apply("java-library");
        for (int i = 0; i < 200; i++) project.getTasks().register("report" + i);
        project.getTasks().all(task -> task.setGroup(String.format("%s", task.getName())));
    }
}
"""
PLUGIN_BUILD = """plugins { id 'java-gradle-plugin' }
gradlePlugin.plugins.create('c') { id = 'acme.conventions'; implementationClass = 'acme.Conventions' }
"""
GROOVY = """plugins { id 'acme.conventions' }
apply from: rootProject.file('gradle/release.gradle')
dependencies { DEPENDENCY }
tasks.named('jar') { doLast { (1..20000).collect { "v$it".toString() }.sort() } }
"""
KOTLIN = """plugins { id("acme.conventions") }
dependencies { DEPENDENCY }
tasks.named("jar") { doLast { (1..50000).map { "v$it" }.sorted() } }
"""
RELEASE = """ext.sources = fileTree('src').files.collect { it.text.md5() }
afterEvaluate { tasks.each { it.description = "${project.name} $it.name" } }
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def generate(root: Path) -> None:
    """Java libraries in both DSLs, with a plugin of their own and an applied script."""
    names = [f"lib{number}" for number in range(PROJECTS)]
    write(root / "settings.gradle", "".join(f"include '{name}'\n" for name in names))
    write(root / "buildSrc/build.gradle", PLUGIN_BUILD)
    write(root / "buildSrc/src/main/java/acme/Conventions.java", PLUGIN)
    write(root / "gradle/release.gradle", RELEASE)
    for number, name in enumerate(names):
        file, script = ("build.gradle.kts", KOTLIN) if number % 8 == 7 else ("build.gradle", GROOVY)
        dependency = f'"api"(project(":lib{number // 2}"))' if number else ""
        write(root / name / file, script.replace("DEPENDENCY", dependency))
        for index in range(10):
            body = "int size(java.util.List<String> l) { return l.stream().toList().size(); }"
            source = f"package {name}; public class C{index} {{ {body} }}"
            write(root / name / f"src/main/java/{name}/C{index}.java", source)


def record(recording: Path, builds: int, options: str) -> None:
    """One daemon's life, from its start through this many builds."""
    folder = recording.parent
    project = folder / "project"
    shutil.rmtree(project, ignore_errors=True)
    generate(project)
    machine = "arm64" if os.uname().machine == "aarch64" else "x64"
    with zipfile.ZipFile(MAVEN / "async-profiler/4.5/async-profiler-4.5.jar") as jar:
        library = jar.extract(f"linux-{machine}/libasyncProfiler.so", folder)
    agent = f"-agentpath:{library}=start,event=ctimer,{options},jfropts=3,file={recording}"
    write(project / "gradle.properties", f"org.gradle.jvmargs=-Xmx1g {agent}\n")
    home = folder / "gradle-home"
    shutil.rmtree(home, ignore_errors=True)

    def gradle(*arguments: str) -> None:
        command = [str(GRADLE / "bin/gradle"), "-q", "--offline", "-g", str(home), *arguments]
        environment = {**os.environ, "JAVA_HOME": str(JAVA_HOME)}
        subprocess.run(command, cwd=project, env=environment, check=True)

    try:
        for build in range(builds):
            # A change to the plugin has every script compiled again, as in the first build.
            if build % 4 == 3:
                write(project / f"buildSrc/src/main/java/acme/Edit{build}.java", f"package acme; public class Edit{build} {{}}")
            gradle("clean", "assemble")
    finally:
        gradle("--stop")
    # The daemon finishes the file as it exits, which is after `--stop` returns.
    while subprocess.run(["lsof", "-t", recording], capture_output=True, check=False).stdout:
        time.sleep(0.2)

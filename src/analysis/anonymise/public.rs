//! The names that may leave the machine. Whatever is not listed here is private.

use crate::analysis::origin::{JvmWork, Origin};
use crate::model::naming::outer_class;

/// Published plugins, and the tools and libraries that they run.
const PACKAGES: &str = "gprof. com.android.build. com.android.builder. com.android.ide. com.android.tools. \
    com.android.utils. com.android.sdklib. com.android.repository. com.android.apksig. com.android.zipflinger. \
    com.android.aaptcompiler. com.android.manifmerger. androidx.baselineprofile. androidx.compose.compiler. \
    androidx.navigation.safeargs. androidx.room. org.jetbrains.kotlin. org.jetbrains.kotlinx. org.jetbrains.dokka. \
    org.jetbrains.compose. org.jetbrains.intellij. org.jetbrains.plugins.gradle. com.intellij. \
    com.google.devtools.ksp. com.google.protobuf. com.google.errorprone. com.google.gms.googleservices. \
    com.google.firebase.crashlytics. com.google.cloud.tools.jib. dagger.hilt. dagger.internal. \
    org.springframework.boot.gradle. io.spring.gradle. io.quarkus.gradle. io.micronaut.gradle. \
    com.diffplug. io.gitlab.arturbosch.detekt. dev.detekt. org.jlleitschuh.gradle. com.pinterest.ktlint. \
    com.github.jengelman.gradle. com.github.benmanes. com.github.spotbugs. com.autonomousapps. \
    com.vanniktech.maven.publish. net.ltgt.gradle. org.sonarqube.gradle. com.gradle.develocity. \
    com.gradle.enterprise. com.gradle.scan. org.gradle.testretry. app.cash.sqldelight. \
    com.apollographql.apollo. com.squareup.wire. org.jacoco. org.junit. junit.framework. org.testng. \
    org.mockito. net.bytebuddy. org.apache.maven. org.eclipse.jdt. com.fasterxml.jackson.";

/// How the ids of those plugins begin.
const PLUGIN_IDS: &str = "org.gradle. com.android. org.jetbrains. androidx. com.google. dagger.hilt. \
    org.springframework. io.spring. io.quarkus io.micronaut. com.diffplug. io.gitlab.arturbosch. dev.detekt \
    org.jlleitschuh. com.github.johnrengelman. com.gradleup. com.github.ben-manes. com.github.spotbugs \
    com.autonomousapps. com.vanniktech. net.ltgt. org.sonarqube com.gradle. app.cash. com.apollographql. com.squareup.";

/// Classes that Gradle generates in its own packages, from the user's names.
const GENERATED: &str = "org.gradle.accessors.";

/// The words of Gradle's own classes in this package. It also generates classes there, and plugins
/// put theirs there to spare their users an import.
const KOTLIN_DSL: &str = "org.gradle.kotlin.dsl.";
const KOTLIN_DSL_WORDS: &str = "action and api artifact attribute aware build builder cache callable closure collection compilation component \
    configurable configuration constraint container content control copy creating delegate dependencies dependency \
    domain dsl dynamic existing extension extensions extra factory file filterable for getting gradle groovy \
    handler init initial interoperability kotlin kt metadata mutable named non null nullable object of plugin \
    polymorphic project properties property provider registering regular repository scope script settings source \
    spec standalone state task template type value with";

const NATIVE_LIBRARIES: &str = "libjvm libjava libjimage libjli libzip libnio libnet libverify libmanagement \
    libinstrument libasyncProfiler libnative-platform libgradle-fileevents libc libm libz libdl librt \
    libpthread libstdc++ libgcc_s ld-linux libsystem [vdso]";

const STUBS: &str = "Interpreter call_stub itable vtable stub I2C C2I adapters unknown unknown_Java \
    not_walkable_Java not_walkable_not_Java no_Java_frame GC_active truncated dynamic invocation JIT compiler GC JVM";

/// The words of the names that Gradle, the JDK and the IDE give their threads and processes.
const THREAD_WORDS: &str = "Daemon worker Worker Thread thread threads Execution for included builds Build build \
    operations Unconstrained Cache cache main Test Executor Gradle Kotlin daemon client event forwarder \
    health stats periodic checks Memory manager File file watcher server consumer lock request listener \
    release action executor Exec process Forward streams with WorkerExecutor Queue pool ForkJoinPool commonPool \
    reaper Reference Handler Finalizer Signal Dispatcher Attach Listener Common Cleaner Notification gprof JFR \
    Recorder Periodic Tasks Task C1 C2 CompilerThre CompilerThread Compiler JVMCI Sweeper GC G1 Conc Refine Main \
    Marker Service VM Monitor Deflati Deflation Tas Young RemSet task ParallelGC ZWorker ZWorkerYoung \
    ZWorkerOld ZDriver ZDriverMajor ZDriverMinor ZDirector ZStat Shenandoah AWT EventQueue ApplicationImpl \
    pooled DefaultDispatcher IntelliJ IDEA Android Studio";

/// The words of the tasks and configurations that Gradle's, Kotlin's and Android's plugins make.
const TASK_WORDS: &str = "assemble build check clean help classes jar test compile process resources java kotlin \
    groovy javadoc sources debug release unit android with javac merge dex lint bundle package generate \
    classpath runtime api implementation annotation processor kapt ksp stubs manifest plugin descriptors";

const PATH_WORDS: &str = ". .. ~ $GRADLE_USER_HOME $JAVA_HOME .gradle gradle buildSrc build settings init init.d \
    src main java kotlin groovy gprof hooks legacy-hooks";

/// What the JVM, Groovy, Kotlin and Gradle call the methods that they generate or call back.
const METHODS: &str = "<init> <clinit> run call doCall apply execute invoke accept get";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn starts_with_any(list: &str, text: &str) -> bool {
    list.split(' ').any(|start| text.starts_with(start))
}

/// `class` has dots.
pub fn class(class: &str) -> bool {
    let outer = outer_class(class);
    // A proxy's methods are those of its interfaces, whose owner its name doesn't tell.
    let is_generated = class.starts_with(GENERATED)
        || (outer.strip_prefix(KOTLIN_DSL))
            .map(|name| name.trim_end_matches(char::is_numeric))
            .is_some_and(|name| !name.contains('.') && !is_made_of(KOTLIN_DSL_WORDS, name))
        || class.contains("$Proxy");
    let is_primitive = listed("boolean byte char short int long float double", class);
    let is_glue = listed("Program GprofAgent GprofStart GprofStop", outer);
    !is_generated
        && (is_primitive
            || is_glue
            || !Origin::of_class(class).is_users()
            || starts_with_any(PACKAGES, class))
}

pub fn plugin_id(id: &str) -> bool {
    starts_with_any(PLUGIN_IDS, id)
        || listed("kotlin kotlin-android kotlin-kapt kotlin-parcelize", id)
}

pub fn method(name: &str) -> bool {
    listed(METHODS, name)
}

pub fn native_library(library: &str) -> bool {
    let is_it = |start: &str| {
        let rest = library.strip_prefix(start);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_']))
    };
    NATIVE_LIBRARIES.split(' ').any(is_it)
}

/// A native function or label whose library is unknown.
pub fn stub(name: &str) -> bool {
    JvmWork::of_function(name).is_some() && !name.contains('(')
        || name
            .split([' ', '/', '[', ']'])
            .all(|word| word.is_empty() || listed(STUBS, word))
}

pub fn thread(name: &str) -> bool {
    let is_known = |word: &str| {
        let unnumbered = word.trim_end_matches(|c: char| c.is_ascii_digit());
        unnumbered.is_empty() || listed(THREAD_WORDS, word) || listed(THREAD_WORDS, unnumbered)
    };
    let has_address = (name.as_bytes().windows(3))
        .any(|three| matches!(three, [b'0'..=b'9', b'.' | b':', b'0'..=b'9']));
    !has_address && name.split([' ', '-', '#', '.', '\'', ':']).all(is_known)
}

/// As `compileDebugKotlin`: every word of it is one that public plugins use.
pub fn task(name: &str) -> bool {
    is_made_of(TASK_WORDS, name)
}

fn is_made_of(list: &str, camel_case: &str) -> bool {
    let mut words = (camel_case.as_bytes()).chunk_by(|_, next| !next.is_ascii_uppercase());
    words.all(|word| listed(list, &String::from_utf8_lossy(word).to_lowercase()))
}

pub fn path_part(part: &str) -> bool {
    part.is_empty() || listed(PATH_WORDS, part)
}

/// Where a listener was registered, or what a script was applied to or is written in.
pub fn gradle_term(text: &str) -> bool {
    let is_hook = |(class, method): (&str, &str)| {
        listed("Project Gradle TaskExecutionGraph", class)
            && method.chars().all(char::is_alphabetic)
    };
    text.split_once('.').is_some_and(is_hook)
        || listed(
            "gradle settings project groovy kotlin",
            &text.to_lowercase(),
        )
}

/// The programs that many builds run.
pub fn program(name: &str) -> bool {
    const KNOWN: &str = "bash cargo clang cmake docker gcc git go java javac javadoc make ninja node npm pnpm protoc python python3 sh yarn";
    KNOWN
        .split(' ')
        .any(|known| known == name.trim_end_matches(".exe"))
}

pub fn compiler_plugin(artifact: &str) -> bool {
    const KNOWN: &str = "error_prone_core error_prone_check_api dagger-compiler hilt-compiler room-compiler \
        kotlin-compose-compiler-plugin-embeddable kotlin-serialization-compiler-plugin-embeddable \
        kotlin-allopen-compiler-plugin-embeddable kotlin-noarg-compiler-plugin-embeddable";
    listed(KNOWN, artifact)
}

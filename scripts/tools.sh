# shellcheck shell=bash
# How the scripts install a tool that is missing. Source this file.

export GPROF_TEST_TOOLS="${GPROF_TEST_TOOLS:-$HOME/.cache/gprof-test-tools}"

# debian_package COMMAND PACKAGE…: installs the packages unless the command exists.
debian_package() {
  local command=$1 as_root=()
  shift
  command -v "$command" >/dev/null && return
  if ! command -v apt-get >/dev/null; then
    echo "$command is missing: install it (Debian calls it $*)" >&2
    return 1
  fi
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  if [ -z "${apt_updated:-}" ]; then
    "${as_root[@]}" apt-get update -qq
    apt_updated=yes
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$@"
}

# conda_environment NAME SPEC…: creates $GPROF_TEST_TOOLS/NAME from conda-forge.
conda_environment() {
  local prefix="$GPROF_TEST_TOOLS/$1"
  shift
  [ -e "$prefix/.installed" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing: install it, so that $* can be installed" >&2
    return 1
  fi
  echo "Installing $* in $prefix" >&2
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2
  touch "$prefix/.installed"
}

# maven_artifact GROUP:ARTIFACT:VERSION[:PACKAGING[:CLASSIFIER]]: resolves it and its dependencies.
maven_artifact() {
  local group artifact version packaging classifier
  IFS=: read -r group artifact version packaging classifier <<<"$1"
  local stem="$HOME/.m2/repository/${group//.//}/$artifact/$version/$artifact-$version"
  local mark="$GPROF_TEST_TOOLS/maven/${1//:/_}"
  # Another program may have left the file there without its POM or its dependencies.
  [ -e "$mark" ] && [ -e "$stem.pom" ] && [ -e "$stem${classifier:+-$classifier}.${packaging:-jar}" ] && return
  echo "Resolving $1" >&2
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" mvn --batch-mode --quiet dependency:get -Dartifact="$1" >&2
  mkdir -p "$(dirname "$mark")"
  touch "$mark"
}

# node_packages: installs the front end's checkers and browser driver in web/node_modules.
node_packages() {
  debian_package npm npm
  [ web/node_modules/.package-lock.json -nt web/package-lock.json ] && return
  npm --prefix web ci --silent --no-audit --no-fund
}

# cross_cargo ARGUMENT…: Cargo for other systems. conda-forge has their standard libraries, each for
# one version of the compiler only, so this has a compiler of its own.
cross_cargo() {
  local version=1.94.0 prefix="$GPROF_TEST_TOOLS/cross-rust"
  if [ ! -e "$prefix/.installed" ]; then
    # Without dependencies, since conda's C compiler is not needed beside the system's.
    conda_environment cross-rust --no-deps {rust,rust-src,rust-std-{x86_64-unknown-linux-gnu,x86_64-pc-windows-msvc,aarch64-apple-darwin}}="$version"
  fi
  RUSTC="$prefix/bin/rustc" CARGO_TARGET_DIR=target/cross PATH="$prefix/bin:$PATH" cargo "$@"
}

# Puts these artifacts, with all that they need, in one folder of jars.
maven_libraries() {
  local folder="$GPROF_TEST_TOOLS/libraries/$1" wanted="${*:2}" dependencies="" group artifact version
  [ "$wanted" = "$(cat "$folder/wanted" 2>/dev/null)" ] && return
  echo "Resolving $wanted" >&2
  rm -rf "$folder"
  mkdir -p "$folder"
  for coordinates in "${@:2}"; do
    IFS=: read -r group artifact version <<<"$coordinates"
    dependencies+="<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
  done
  echo "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>$1</artifactId><version>1</version><dependencies>$dependencies</dependencies></project>" >"$folder/pom.xml"
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" mvn --batch-mode --quiet --file "$folder/pom.xml" \
    dependency:copy-dependencies -DoutputDirectory="$folder" >&2
  echo "$wanted" >"$folder/wanted"
}

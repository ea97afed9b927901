# Pushing a tag such as v0.1.0 builds and tests a binary on each platform, and publishes them.
# The archives' names are those that `package.metadata.binstall` in Cargo.toml expects.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs the glibc that it was built with, so these are built in an older system.
          - { runner: ubuntu-24.04, container: "buildpack-deps:jammy", target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, container: "buildpack-deps:jammy", target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe, tests: "platform::" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      NAME: gprof-${{ github.ref_name }}-${{ matrix.target }}
      BINARY: target/release/gprof${{ matrix.suffix }}
      # So that the binary needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - name: Install Rust in the container
        if: matrix.container
        run: |
          curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --profile minimal
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v7
      - uses: actions/setup-java@v6
        with:
          distribution: temurin
          java-version: 17
      - uses: gradle/actions/setup-gradle@v6
        with:
          gradle-version: 9.3.1
          cache-disabled: true
      - run: cargo build --release --locked
      - run: cargo test --locked --bin gprof -- ${{ matrix.tests }}
      - run: scripts/smoke-test "$BINARY"
      - name: Check the tag, and pack
        run: |
          test "$("$BINARY" --version)" = "gprof ${GITHUB_REF_NAME#v}"
          "$BINARY" man "$NAME/man1"
          cp "$BINARY" LICENSE README.md "$NAME"
          if [ "$RUNNER_OS" = Windows ]; then 7z a "$NAME.zip" "$NAME"; else tar -czf "$NAME.tar.gz" "$NAME"; fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: |
            *.tar.gz
            *.zip

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- gprof-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes -- gprof-* SHA256SUMS

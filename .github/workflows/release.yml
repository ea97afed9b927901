# Pushing a tag such as v0.1.0 publishes a binary and its manual pages for each platform.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # The oldest runners, so that the binaries need the oldest glibc.
          - { runner: ubuntu-22.04, platform: linux-x64 }
          - { runner: ubuntu-22.04-arm, platform: linux-arm64 }
          - { runner: macos-15-intel, platform: macos-x64 }
          - { runner: macos-15, platform: macos-arm64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
      - run: cargo build --release --locked
      - name: Check the tag, and pack
        env:
          NAME: gprof-${{ github.ref_name }}-${{ matrix.platform }}
        run: |
          test "$(target/release/gprof --version)" = "gprof ${GITHUB_REF_NAME#v}"
          target/release/gprof man "$NAME/man1"
          cp target/release/gprof LICENSE README.md "$NAME"
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: "*.tar.gz"

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes -- *.tar.gz SHA256SUMS

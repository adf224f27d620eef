name: Build, test and publish

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: '1.100'

jobs:
  check:
    name: Lint and test against the real engines
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: bash .ci/run
        if: ${{ !startsWith(github.ref, 'refs/tags/v') }}
      - name: Run the full tier before publishing
        run: bash .ci/run --full
        if: startsWith(github.ref, 'refs/tags/v')

  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # glibc 2.28 is the oldest that Node 26 itself runs on.
          - { platform: linux-x64-gnu, runner: ubuntu-24.04, image: 'rockylinux/rockylinux:8' }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, image: 'rockylinux/rockylinux:8' }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, image: 'node:26-alpine' }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, image: 'node:26-alpine' }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64-msvc, runner: windows-2025 }
          - { platform: win32-arm64-msvc, runner: windows-11-arm }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: ${{ matrix.platform }}-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock') }}
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - name: Build and test in a container
        if: matrix.image
        run: |
          docker run --rm -e RUSTUP_TOOLCHAIN -v "$HOME/.cargo/registry:/root/.cargo/registry" -v "$PWD:/source" -w /source \
            -v "$(dirname "$(dirname "$(command -v node)")"):/opt/node:ro" '${{ matrix.image }}' sh .github/build-addon.sh
          sudo chown -R "$USER" "$HOME/.cargo/registry" .
      - name: Build and test
        if: ${{ !matrix.image }}
        run: sh .github/build-addon.sh
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: dist/presto-stream-client.${{ matrix.platform }}.node
          if-no-files-found: error
          overwrite: true

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          package-manager-cache: false
      - uses: actions/download-artifact@v8
        with:
          path: artifacts
      - run: test "v$(node -p 'require("./package.json").version')" = "$GITHUB_REF_NAME"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: npm ci --ignore-scripts
      - run: node scripts/stage-release.js artifacts "$RUNNER_TEMP/release" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Publish the platform packages, and then the main one
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          NPM_CONFIG_PROVENANCE: 'true'
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          sh scripts/publish.sh "$RUNNER_TEMP/release"

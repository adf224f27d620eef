name: Audit the dependencies

on:
  schedule:
    - cron: '17 5 * * 1'
  push:
    paths: [Cargo.lock, package-lock.json]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rust:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-audit
      - run: cargo audit

  npm:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      # The dev dependencies include old clients that the benchmark measures, and none of them is shipped.
      - run: npm audit --omit=dev

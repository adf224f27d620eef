#!/bin/sh
# Builds the addon for the platform that this runs on, and runs all mock-server tests with it.
set -eu

if [ -f /etc/alpine-release ]; then
  apk add --no-cache bash build-base curl linux-headers openssl perl
elif [ -f /etc/rocky-release ]; then
  dnf install -y gcc libatomic make openssl perl-core
  # This distribution does not package Node 26, so the workflow mounts the runner's.
  PATH="/opt/node/bin:$PATH"
fi
if ! command -v rustup >/dev/null; then
  curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none
  PATH="${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"
fi
rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
if [ "${OS:-}" = Windows_NT ]; then
  # The Perl of Git's shell cannot configure OpenSSL.
  export OPENSSL_SRC_PERL='C:/Strawberry/perl/bin/perl.exe'
fi

npm run build
node scripts/test.js --no-build __test__/unit/*.test.js __test__/scripted/*.test.js
node --test __test__/slow/process.test.js

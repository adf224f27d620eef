#!/bin/sh
# Publishes the packages that stage-release.js staged in the directory $1. Skips published packages, so it can be rerun.
set -eu

napi="$(cd "$(dirname "$0")/.." && pwd)/node_modules/.bin/napi"
cd "$1"
"$napi" pre-publish --tag-style npm --no-gh-release
release=$(node -p 'const { name, version } = require("./package.json"); name + "@" + version')
[ -n "$(npm view "$release" version 2>/dev/null)" ] || npm publish

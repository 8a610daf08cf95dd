#!/usr/bin/env bash
# Runs the quick suites on the current Node LTS, from conda-forge. Needs dist/ to be built.
# To save CI time it leaves out the tests that start Prometheus, Chromium or Compose and the long process tests.
# `npm test` runs those, on Node 20.
set -euo pipefail
cd "$(dirname "$0")/.."

LTS=24
SLOW=(
  '{bench-paging,compose,demo,paging,prometheus}.test.ts'
  '{alerts,conformance,dashboards,reliability,run,setup}/**'
  '{agents/hermes,agents/opencode-outages,cli/doctor,cli/status,store/checkpoint,wakes/wait,wall/wall}.test.ts'
  '**/*{recordings,fleet}*.test.ts'
  'fleet/**'
)

prefix=$PWD/.cache/conda/node-$LTS
if [[ ! -x $prefix/bin/node ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "Skipped: Node $LTS comes from conda-forge, and micromamba is not on PATH." >&2
    exit 0
  fi
  micromamba create -q -y -p "$prefix" -c conda-forge "nodejs=$LTS"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$prefix/bin/node" --version
env -i PATH="$prefix/bin:$PATH" HOME="$scratch" CI=true NO_COLOR=1 \
  node node_modules/vitest/vitest.mjs run "${SLOW[@]/#/--exclude=test/}"

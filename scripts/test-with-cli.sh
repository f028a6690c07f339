#!/usr/bin/env bash
# Runs the tests on another release of the CLI: npm run test:cli -- 2.1.327 [vitest arguments]
set -euo pipefail
version="${1:?Name a version of @anthropic-ai/claude-code, or latest.}"
shift
folder="$(mktemp -d)"
trap 'rm -rf "$folder"' EXIT

echo '{ "private": true, "allowScripts": { "@anthropic-ai/claude-code": true } }' >"$folder/package.json"
npm install --prefix "$folder" --no-audit --no-fund "@anthropic-ai/claude-code@$version"
RXCLAUDE_TEST_BINARY="$folder/node_modules/@anthropic-ai/claude-code/bin/claude.exe" npx vitest run "$@"

#!/usr/bin/env bash
# Runs the benchmarks named, or all of them. docs/benchmarks.md says what each needs and how long it takes.
set -euo pipefail
cd "$(dirname "$0")/.."
export ORT_DISABLE_TELEMETRY=1
.venv/bin/uv pip install --quiet --python .venv/bin/python --requirements requirements/bench.txt

lacks() { [ -z "${!1:-}" ] && echo "Skipped: $1 is not set."; }

names=("$@")
[ $# -gt 0 ] || names=(speed proxy scale console soak memos import_speed round_trips cold_start)
for name in "${names[@]}"; do
  printf '\n## %s\n\n' "$name"
  case $name in
    proxy)
      .venv/bin/uv venv --quiet --allow-existing --python .venv/bin/python .venv/litellm
      .venv/bin/uv pip install --quiet --python .venv/litellm/bin/python --requirements requirements/litellm.txt
      ;;
    round_trips) lacks ERRATA_TEST_OPENSEARCH_URL && continue ;;
    cold_start) { lacks ERRATA_TEST_OPENSEARCH_URL || lacks ERRATA_TEST_LAMBDA_PYTHON; } && continue ;;
  esac
  .venv/bin/python -m "benchmarks.$name"
done

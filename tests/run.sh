#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. CLIKA_CORPUS adds those on real models.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../pipelines/setup.sh"

clika_install_packages "${CLIKA_PACKAGES[@]}" "${CLIKA_TEST_PACKAGES[@]}"
clika_build all
clika_python -r "$CLIKA_ROOT/tests/requirements.txt"

cd "$CLIKA_ROOT"
status=0
meson test -C "$CLIKA_BUILD_DIR" --print-errorlogs || status=1
"$CLIKA_PYTHON" -m pytest -q -n auto --maxprocesses 8 --dist loadfile \
  --junitxml "$CLIKA_BUILD_DIR/pytest.junit.xml" || status=1
tests/cuda/run.sh --junitxml "$CLIKA_BUILD_DIR/emulated.junit.xml" || status=1
exit "$status"

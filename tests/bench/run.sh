#!/usr/bin/env bash
# Installs the peers, builds, and times them and Clika side by side. Arguments go to compare.py;
# with none, the frame kernel is timed as well. CLIKA_CORPUS adds real models to the table.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../../pipelines/setup.sh"

clika_build product tests/bench/frame-to-input
clika_python -r "$CLIKA_ROOT/tests/requirements.txt" openvino==2026.5.1
PYTHONPATH=$CLIKA_ROOT/tests "$CLIKA_PYTHON" "$CLIKA_ROOT/tests/bench/compare.py" "$@"
(($#)) || "$CLIKA_BUILD_DIR/tests/bench/frame-to-input"

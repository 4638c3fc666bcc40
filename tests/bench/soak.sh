#!/usr/bin/env bash
# Usage: tests/bench/soak.sh DETECTOR SLOW_MODEL
#
# The long measurements of streams, about three minutes in all. SLOW_MODEL should take about 200 ms.
# Either may be followed by more of clikainfer's properties, in the same argument.
set -euo pipefail
(($# == 2)) || { echo "usage: $0 DETECTOR SLOW_MODEL" >&2; exit 2; }
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../../pipelines/setup.sh"

clika_install_packages "${CLIKA_TEST_PACKAGES[@]}" python3
clika_build product tests/bench/element tests/elements/rtsp-camera
streams() { python3 "$CLIKA_ROOT/tests/bench/streams.py" "$@"; }

"$CLIKA_BUILD_DIR/tests/bench/element" 1000000
"$CLIKA_BUILD_DIR/tests/bench/element" 1000000 \
  'clikainfer model=detector.onnx ! clikatrack ! clikasink location=/dev/null'
streams scaling "$1"
streams idle "$1"
streams cameras "$1"
streams live "$2"

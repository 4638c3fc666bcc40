#!/usr/bin/env bash
# Runs the tests of the elements, as they were built, under conda-forge's GStreamer 1.28. It needs
# micromamba, unless CLIKA_GSTREAMER names an installation. Arguments go to pytest.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../pipelines/setup.sh"
cd "$CLIKA_ROOT"

prefix=${CLIKA_GSTREAMER:-$CLIKA_BUILD_DIR/gstreamer-1.28}
[[ -x $prefix/bin/gst-launch-1.0 ]] ||
  micromamba create -y -q -p "$prefix" -c conda-forge 'gstreamer=1.28' \
    gst-plugins-{base,good,bad,ugly} gst-libav json-glib pango cairo
clika_python -r tests/requirements.txt

export CLIKA_GSTREAMER=$prefix
status=0
# The RTSP server's library would bring the system's GStreamer with it.
meson test -C "$CLIKA_BUILD_DIR" --no-rebuild --print-errorlogs --logbase newest \
  --suite elements --no-suite rtsp --wrapper "$CLIKA_ROOT/tests/under-gstreamer.sh" || status=1
# Of the manual's pipelines, those that need elements which 1.22 lacks.
"$CLIKA_PYTHON" -m pytest -q tests/elements/test_{interop,tracking,errors,sink,tracer}.py \
  tests/docs/test_commands.py -k 'not test_commands or ioutracker or tensordec or unixfd' \
  --junitxml "$CLIKA_BUILD_DIR/newest.junit.xml" "$@" || status=1
tests/cuda/run.sh tests/elements/test_cuda_memory.py \
  --junitxml "$CLIKA_BUILD_DIR/newest-emulated.junit.xml" || status=1
exit "$status"

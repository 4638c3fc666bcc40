#!/usr/bin/env bash
# Installs what a benchmark needs, builds it and runs it. CLIKA_CORPUS adds real models.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../../pipelines/setup.sh"

usage() {
  cat >&2 <<END
usage: $0 NAME [ARGUMENT...]

Beside other runtimes:  models, loading, pipeline, windows, whisper, tracking, numpy, gpu
Clika alone:            sweep, streams, gpu-streams, live-sound, graphs, eager
Kernels:                convolution, attention

Each is described at the top of its program in tests/bench. Most take --help.
END
  exit 2
}

run_python() {
  clika_python -r "$CLIKA_ROOT/tests/requirements.txt" "${packages[@]}"
  PYTHONPATH=$CLIKA_ROOT/tests:$CLIKA_ROOT/tests/elements \
    exec "$CLIKA_PYTHON" "$CLIKA_ROOT/tests/bench/$program" "$@"
}

(($#)) || usage
name=$1
shift
openvino=openvino==2026.5.1 packages=() targets=()
case $name in
models) program=compare.py packages=("$openvino") ;;
loading) program=first_result.py ;;
pipeline) program=compare_pipeline.py packages=("$openvino" opencv-python-headless) ;;
windows) program=windows.py packages=("$openvino") ;;
whisper) program=whisper.py targets=(tests/engine/transcribe) ;;
tracking) program=compare_tracking.py targets=(tests/bench/track) packages=(ultralytics lap trackeval) ;;
numpy) program=compare_eager.py targets=(tests/bench/librepeat.so) ;;
gpu) program=compare_gpu.py targets=(tests/bench/replay) packages=(torch) ;;
gpu-streams) program=gpu_streams.py ;;
sweep) program=sweep.py targets=(tests/bench/analyze tests/bench/feed) ;;
streams) program=streams.py targets=(tests/elements/rtsp-camera) ;;
graphs) program=large_graphs.py ;;
live-sound | eager | convolution | attention) program='' targets=("tests/bench/$name") ;;
*) usage ;;
esac

clika_install_packages "${CLIKA_TEST_PACKAGES[@]}"
clika_build "${targets[@]}"
[[ -z $program ]] || run_python "$@"
exec "$CLIKA_BUILD_DIR/tests/bench/$name" "$@"

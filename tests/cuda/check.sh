#!/usr/bin/env bash
# Checks the CUDA device on a real GPU: in a checkout, or from an archive that it has packed.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../../pipelines/setup.sh"
caller=$PWD
cd "$CLIKA_ROOT"

STEPS=(tests memcheck racecheck synccheck models streams)
PROGRAMS=(tests/api/test-gpu tests/bench/replay tests/engine/run-{batch,series})
PLUGINS=(app audioconvert audioresample audiotestsrc coreelements isomp4 nvcodec openh264 playback
  typefindfunctions videoconvertscale videofilter videoparsersbad videotestsrc x264)
# The host may lack what the other files import.
mapfile -t TESTS < <(grep -rl --include 'test_*.py' cuda tests/{elements,engine} | sort)

usage() {
  cat >&2 <<END
usage: $0 [STEP...]         runs them, by default all: ${STEPS[*]}
       $0 pack FILE.tar.xz  packs all that they need but the driver, the toolkit and Python

CLIKA_CORPUS adds real models, and the step "streams" needs it.
END
  exit 2
}

pack_gstreamer() {
  local bin plugins name
  bin=$(dirname "$(command -v gst-launch-1.0)")
  plugins=$(pkg-config --variable pluginsdir gstreamer-1.0)
  mkdir -p "$1"/{bin,plugins}
  cp "$bin"/gst-{launch,inspect}-1.0 "$1/bin"
  for name in "${PLUGINS[@]}"; do
    cp "$plugins/libgst$name.so" "$1/plugins" || true
  done
}

pack_corpus() {
  local file name
  for file in "$CLIKA_CORPUS"/{media,models}/*; do
    name=$(basename "$file")
    # Those that the tests name.
    ! grep -qE "[\"/]${name%.*}(\"|\\.${name##*.})" tests/{reference,elements/test_cuda*}.py ||
      install -D -m 644 "$file" "$1/${file#"$CLIKA_CORPUS"}"
  done
}

pack() {
  stage=$(mktemp -d)
  trap 'rm -rf "$stage"' EXIT
  clika_build "${PROGRAMS[@]}"
  git ls-files -z tests pipelines pyproject.toml | xargs -0 cp -P --parents -t "$stage"
  mkdir -p "$stage"/{build,runtime/lib}
  (cd "$CLIKA_BUILD_DIR" && cp --parents engine/libclika{.so,.so.?,-cuda.so} engine/cli/clika \
    elements/libgstclika-1.0.so.? plugin/libgstclika.so "${PROGRAMS[@]}" -t "$stage/build")
  ln -sf "$(basename "$stage"/build/engine/libclika.so.?)" "$stage/build/engine/libclika.so"
  find "$stage/build" -type f -exec strip --strip-debug {} +
  pack_gstreamer "$stage/runtime"
  find "$stage"/{build,runtime} -type f -exec ldd {} + |
    awk -v own="$stage" '$2 == "=>" && $3 ~ /^\// && !index($3, own) { print $3 }' | sort -u |
    xargs cp -n -t "$stage/runtime/lib"
  [[ ! ${CLIKA_CORPUS-} ]] || pack_corpus "$stage/corpus"
  XZ_OPT=-T0 tar -C "$stage" -caf "$1" .
  du -h "$1"
}

# The host's Python and PyTorch must get their own libraries, so ours only fill the gaps. But GLib
# comes with all that uses it, since the host's Pango and the like may need a later one.
enter_archive() {
  local name
  for name in $(PATH=$PATH:/sbin ldconfig -p | awk '/=>/ { print $1 }'); do
    [[ ! -f runtime/lib/$name ]] || grep -qF libglib-2.0.so "runtime/lib/$name" ||
      rm "runtime/lib/$name"
  done
  export PATH=$PWD/runtime/bin:$PATH
  export LD_LIBRARY_PATH=$PWD/runtime/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export GST_PLUGIN_SYSTEM_PATH=$PWD/runtime/plugins GST_REGISTRY=$PWD/runtime/registry.bin
  export GST_REGISTRY_FORK=no
  [[ ! -d corpus ]] || export CLIKA_CORPUS=$PWD/corpus
  CLIKA_PYTHON=python3
}

enter_checkout() {
  clika_install_packages "${CLIKA_TEST_PACKAGES[@]}"
  clika_build "${PROGRAMS[@]}"
  clika_python -r tests/requirements.txt
  [[ " $* " != *" models "* ]] || clika_python torch
}

# The arguments go before each command.
run_tests() {
  local status=0
  "$@" "$CLIKA_BUILD_DIR/tests/api/test-gpu" || status=1
  "$@" "$CLIKA_PYTHON" -m pytest -q -n auto --maxprocesses 8 -k cuda -r fEs "${TESTS[@]}" ||
    status=1
  return "$status"
}

run_step() {
  case $1 in
  tests) run_tests ;;
  models) "$CLIKA_PYTHON" tests/bench/compare_gpu.py ;;
  streams)
    "$CLIKA_PYTHON" tests/bench/gpu_streams.py \
      "$CLIKA_CORPUS"/{models/yolov8n-dequant.onnx,media/people.mp4}
    ;;
  *)
    # Some tests make calls fail on purpose.
    run_tests env -u CLIKA_CORPUS CLIKA_TEST_SEEDS=4 compute-sanitizer --tool "$1" \
      --target-processes all --report-api-errors no --error-exitcode 1
    ;;
  esac
}

if [[ ${1-} == pack && $# == 2 ]]; then
  pack "$(cd "$caller" && realpath "$2")"
  exit
fi
(($#)) || set -- "${STEPS[@]}"
for step; do
  [[ " ${STEPS[*]} " == *" $step "* ]] || usage
  [[ $step != streams || ${CLIKA_CORPUS-} || -d corpus ]] || usage
done
if [[ -d runtime ]]; then enter_archive; else enter_checkout "$@"; fi
export PYTHONPATH=$PWD/tests PYTHONUNBUFFERED=1

# Without a GPU the tests would all be skipped, and pass.
gpus=$("$CLIKA_BUILD_DIR/engine/cli/clika" info | grep '^cuda')
echo "$gpus"
[[ $gpus == cuda:0* ]] || exit 1
status=0
for step; do
  echo "== $step, after $SECONDS s"
  run_step "$step" || {
    echo "== $step FAILED"
    status=1
  }
done
exit "$status"

#!/usr/bin/env bash
# run.sh [SECONDS [TARGET...]]: fuzzes the readers of models, .npy files and descriptions with
# libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer, for 60 seconds each by default.
# The corpus grows in the build folder, and an input that fails is saved beside it.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../../pipelines/setup.sh"

seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]})) || targets=(npy description model)
folder=$CLIKA_BUILD_DIR/fuzzed

clika_install_packages "${CLIKA_PACKAGES[@]}" clang libclang-rt-dev
[[ -f $folder/build.ninja ]] ||
  CC=clang meson setup "$folder" "$CLIKA_ROOT" -Dfuzzers=true -Db_sanitize=address,undefined \
    -Dtests=true -Db_lundef=false -Doptimization=1 -Dcuda=disabled \
    -Dc_args='-gline-tables-only -fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
if [[ ! -d $folder/corpus ]]; then
  clika_python -r "$CLIKA_ROOT/tests/requirements.txt"
  PYTHONPATH=$CLIKA_ROOT/tests:$CLIKA_ROOT/tests/engine \
    "$CLIKA_PYTHON" "$CLIKA_ROOT/tests/fuzz/seeds.py" "$folder/corpus"
fi

export CLIKA_FUZZ_MODELS=$folder/corpus/described G_SLICE=always-malloc
for target in "${targets[@]}"; do
  ninja -C "$folder" "tests/fuzz/fuzz-$target"
  "$folder/tests/fuzz/fuzz-$target" "$folder/corpus/$target" -max_total_time="$seconds" \
    -max_len=16384 -len_control=0 -entropic_scale_per_exec_time=1 \
    -timeout=20 -malloc_limit_mb=256 -artifact_prefix="$folder/$target-"
done

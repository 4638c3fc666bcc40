#!/usr/bin/env bash
# Runs the C tests of the kernels and the engine under AddressSanitizer and
# UndefinedBehaviorSanitizer. Arguments go to `meson test` in place of that choice.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../pipelines/setup.sh"

clika_install_packages "${CLIKA_PACKAGES[@]}"
folder=$CLIKA_BUILD_DIR/sanitized
[[ -f $folder/build.ninja ]] ||
  meson setup "$folder" "$CLIKA_ROOT" -Db_sanitize=address,undefined -Db_lundef=false \
    -Doptimization=1 -Dcuda=disabled -Dc_args=-fno-sanitize-recover=all
(($#)) || set -- --suite kernels --suite engine
meson test -C "$folder" --print-errorlogs --timeout-multiplier 4 "$@"

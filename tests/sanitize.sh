#!/usr/bin/env bash
# Runs the C tests under AddressSanitizer and UndefinedBehaviorSanitizer, and those of the elements
# that are about threads under ThreadSanitizer. Arguments go to the first `meson test`, in place of
# all that.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../pipelines/setup.sh"

clika_install_packages "${CLIKA_PACKAGES[@]}" "${CLIKA_TEST_PACKAGES[@]}"

# sanitize FOLDER SANITIZERS ARGUMENT...
sanitize() {
  local folder=$CLIKA_BUILD_DIR/$1
  [[ -f $folder/build.ninja ]] ||
    meson setup "$folder" "$CLIKA_ROOT" -Dtests=true -Db_sanitize="$2" -Db_lundef=false \
      -Doptimization=1 -Dcuda=disabled -Dc_args=-fno-sanitize-recover=all
  meson test -C "$folder" --print-errorlogs --timeout-multiplier 4 "${@:3}"
}

status=0
if (($#)); then
  sanitize sanitized address,undefined "$@"
  exit
fi
sanitize sanitized address,undefined --suite kernels --suite engine --suite elements || status=1
sanitize thread-sanitized thread elements-{cameras,infer,lifecycle,mqtt,regions,sound,streams} ||
  status=1
exit "$status"

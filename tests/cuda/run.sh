#!/usr/bin/env bash
# Runs the GPU's tests on the emulator, which needs the CUDA Toolkit's headers and no GPU. It is
# slow, so they get few seeds and no real models. Arguments go to pytest.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../../pipelines/setup.sh"

if [[ ! -f $CLIKA_BUILD_DIR/tests/cuda/libclika-cuda.so ]]; then
  echo "The build has no CUDA emulator, so its tests do not run." >&2
  exit
fi
clika_python -r "$CLIKA_ROOT/tests/requirements.txt"
cd "$CLIKA_ROOT"
export LD_LIBRARY_PATH=$CLIKA_BUILD_DIR/tests/cuda CLIKA_TEST_SEEDS=${CLIKA_TEST_SEEDS:-6}
env -u CLIKA_CORPUS "$CLIKA_PYTHON" -m pytest -q -k cuda "$@"

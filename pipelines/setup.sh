# shellcheck shell=bash
# What the demo, the tests and the benchmarks share: installing what is missing, and building.
# Source this file. CLIKA_BUILD_DIR chooses the build folder.

CLIKA_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CLIKA_BUILD_DIR=$(realpath -m "${CLIKA_BUILD_DIR:-$CLIKA_ROOT/build}")
export CLIKA_BUILD_DIR

CLIKA_PACKAGES=(
  build-essential meson pkg-config protobuf-c-compiler
  libglib2.0-dev libprotobuf-c-dev libxxhash-dev libyaml-dev libkissfft-dev libjson-glib-dev
  libopenblas-serial-dev libcairo2-dev libpango1.0-dev fonts-dejavu-core
  libmosquitto-dev libdlpack-dev
  libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-tools gstreamer1.0-x
  gstreamer1.0-plugins-{base,good,bad,ugly} gstreamer1.0-libav
)

CLIKA_TEST_PACKAGES=(gobject-introspection libgirepository1.0-dev python3-gi python3-numpy)
CLIKA_TEST_PACKAGES+=(espeak-ng mosquitto mosquitto-clients openssl libgstrtspserver-1.0-dev)
# Elsewhere than on Arm, the NEON kernels are tested under emulation.
[[ $(uname -m) == aarch64 ]] ||
  CLIKA_TEST_PACKAGES+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

# Installs those of the given Debian or Ubuntu packages that are missing.
clika_install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Make sure that you have their equivalents of: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Configures the build, or does so again, with the given options.
clika_configure() {
  local again=()
  [[ ! -f $CLIKA_BUILD_DIR/build.ninja ]] || again=(--reconfigure)
  meson setup "${again[@]}" "$@" "$CLIKA_BUILD_DIR" "$CLIKA_ROOT" >&2
}

# Builds the product and the given targets of the tests, and lets GStreamer find the plugin.
clika_build() {
  clika_install_packages "${CLIKA_PACKAGES[@]}"
  if (($#)); then
    clika_configure -Dtests=true
  elif [[ ! -f $CLIKA_BUILD_DIR/build.ninja ]]; then
    clika_configure
  fi
  ninja -C "$CLIKA_BUILD_DIR" product "$@" >&2
  export GST_PLUGIN_PATH=$CLIKA_BUILD_DIR/plugin${GST_PLUGIN_PATH:+:$GST_PLUGIN_PATH}
}

# Installs Python packages, given as to pip, into .venv, and names its python in CLIKA_PYTHON.
clika_python() {
  CLIKA_PYTHON=$CLIKA_ROOT/.venv/bin/python
  if [[ ! -x $CLIKA_ROOT/.venv/bin/pip ]]; then
    clika_install_packages python3-venv
    python3 -m venv "$CLIKA_ROOT/.venv"
  fi
  "$CLIKA_PYTHON" -m pip install -q "$@" >&2
}

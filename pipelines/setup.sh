#!/usr/bin/env bash
# Installs the packages that building Clika needs, or names them if this is not Debian or Ubuntu.
#
# The examples, tests and benchmarks source this file for its functions. CLIKA_BUILD_DIR chooses
# their build folder.

CLIKA_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CLIKA_BUILD_DIR=${CLIKA_BUILD_DIR:-$CLIKA_ROOT/build}
[[ $CLIKA_BUILD_DIR == /* ]] || CLIKA_BUILD_DIR=$PWD/$CLIKA_BUILD_DIR
export CLIKA_BUILD_DIR

# The Debian packages for a need of packages.tsv.
clika_list_packages() {
  awk -v need="$1" '$1 == need { print $2 }' "$CLIKA_ROOT/pipelines/packages.tsv"
}

mapfile -t CLIKA_PACKAGES < <(clika_list_packages build)
# shellcheck disable=SC2034 # For the scripts that source this one.
mapfile -t CLIKA_TEST_PACKAGES < <(
  clika_list_packages test
  [[ $(uname -m) == aarch64 ]] || clika_list_packages emulate
)

# Prints this system's column of packages.tsv, or nothing.
clika_find_distribution() {
  local name ID='' ID_LIKE=''
  # shellcheck source=/dev/null
  [[ ! -r /etc/os-release ]] || source /etc/os-release
  for name in $ID $ID_LIKE; do
    case $name in
    fedora | arch | suse | alpine) echo "$name" && return ;;
    esac
  done
  ! command -v apt-get >/dev/null || echo debian
}
CLIKA_DISTRIBUTION=${CLIKA_DISTRIBUTION:-$(clika_find_distribution)}

# Prints what this system calls the given Debian packages, one on each line.
clika_translate_packages() {
  awk -v column="$CLIKA_DISTRIBUTION" -v wanted="$*" '
    $1 == "need" { for (i = 2; i <= NF; i++) if ($i == column) field = i }
    field { names[$2] = $field }
    END {
      for (i = 1; i <= split(wanted, packages); i++)
        print (packages[i] in names) ? names[packages[i]] : packages[i]
    }' "$CLIKA_ROOT/pipelines/packages.tsv" | tr , '\n' | awk '$0 != "-" && !seen[$0]++'
}

clika_is_installed() {
  case $CLIKA_DISTRIBUTION in
  debian) [[ $(dpkg-query -W -f '${db:Status-Status}' "$1") == installed* ]] ;;
  fedora | suse) rpm -q --whatprovides "$1" ;;
  arch) pacman -T "$1" ;;
  alpine) apk info -e "$1" ;;
  *) false ;;
  esac &>/dev/null
}

clika_apt_install() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    command -v sudo >/dev/null || {
      echo "There is no sudo. As root, run: apt-get install --no-install-recommends $*" >&2
      return 1
    }
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing $*" >&2
  # One broken source fails the update, and need not fail the installation.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# The user may have them in another form, so this stops nothing.
clika_name_packages() {
  local name packages=()
  local -A install=([fedora]='dnf install' [arch]='pacman -S --needed' [suse]='zypper install'
    [alpine]='apk add')
  for name; do
    case $name in
    https://*) echo "This is not packaged, so install it from its source: $name" ;;
    *) packages+=("$name") ;;
    esac
  done
  ((${#packages[@]})) || return 0
  if [[ ${install[${CLIKA_DISTRIBUTION:-other}]-} ]]; then
    echo "Packages are missing. As root, run: ${install[$CLIKA_DISTRIBUTION]} ${packages[*]}"
  else
    echo "Make sure that you have what Debian calls: ${packages[*]}"
  fi
}

# Installs or names what is missing of the given Debian packages.
clika_install_packages() {
  local package missing=()
  for package in $(clika_translate_packages "$@"); do
    clika_is_installed "$package" || [[ " ${clika_named-} " == *" $package "* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if [[ $CLIKA_DISTRIBUTION == debian ]]; then
    clika_apt_install "${missing[@]}"
  else
    clika_name_packages "${missing[@]}" >&2
    clika_named+=" ${missing[*]}"
  fi
}

# Configures the build, or does so again, with the given options. Only a failure is shown in full.
clika_configure() {
  local log again=()
  [[ ! -f $CLIKA_BUILD_DIR/build.ninja ]] || again=(--reconfigure)
  log=$(meson setup "${again[@]}" "$@" "$CLIKA_BUILD_DIR" "$CLIKA_ROOT" 2>&1) && return
  echo "$log" >&2
  [[ ! ${clika_named-} ]] || echo "Install what is named at the top, and try again." >&2
  return 1
}

# Builds the product and the given targets of the tests, and lets GStreamer find the plugin.
# shellcheck disable=SC2120 # The targets are optional.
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
  "$CLIKA_PYTHON" -m pip install -q --disable-pip-version-check "$@" >&2
}

[[ ${BASH_SOURCE[0]} != "$0" ]] || clika_install_packages "${CLIKA_PACKAGES[@]}"

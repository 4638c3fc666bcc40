#!/usr/bin/env bash
# Proves the documented commands on a system with nothing installed: a copy of a debootstrap root,
# with a clone of the last commit. It needs root, and is too slow for .ci/run.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "$0")/../../pipelines/setup.sh"

usage() {
  cat >&2 <<END
usage: $0 [--sudo] [--base ROOT] [--cache DIR] [--env NAME] [--keep] STEP...
  demo      pipelines/demo.sh
  tests     tests/run.sh
  source    meson install, every interface without the checkout, and ninja uninstall
  dist      meson dist, then the same from its archive
  package   pipelines/package.sh, then the same with apt in a second bare root

  --sudo    as a user who has sudo, and not as root
  --base    the root to copy; by default Debian 12, made once in the build folder
  --cache   keeps downloads and compiled objects from one run to the next
  --env     passes on a variable, besides those for reaching the network
  --keep    leaves the roots behind
END
  exit 2
}

user=root home=/root base=$CLIKA_BUILD_DIR/roots/bookworm cache='' keep=false
passed='\w+_proxy|PIP_CERT|PIP_INDEX_URL|HF_HUB_\w+|SSL_CERT_FILE'
while [[ ${1-} == -* ]]; do
  case $1 in
  --sudo) user=newcomer home=/home/newcomer ;;
  --base) base=$(realpath "${2:?}") && shift ;;
  --cache) cache=$(realpath -m "${2:?}") && shift ;;
  --env) passed+="|${2:?}" && shift ;;
  --keep) keep=true ;;
  *) usage ;;
  esac
  shift
done
(($#)) || usage
for step; do [[ $step =~ ^(demo|tests|source|dist|package)$ ]] || usage; done
((EUID == 0)) || { echo "$0: this needs root" >&2; exit 1; }

mapfile -t variables < <(env | grep -iE "^($passed)=")
variables+=(LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin)
[[ ! $cache ]] || variables+=(CCACHE_DIR=/cache/ccache CCACHE_UMASK=0)

# as USER COMMAND: runs a command line in $root. Its mounts and processes end with it.
as() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child sh -ec '
    root=$1 cache=$2 && shift 2
    mount --bind "$root" "$root"
    mount -t proc proc "$root/proc"
    mount --rbind -o ro /sys "$root/sys"
    mount -t tmpfs shm "$root/dev/shm"
    mount -t devpts -o ptmxmode=666 pts "$root/dev/pts"
    [ -z "$cache" ] || mount --bind "$cache" "$root/cache"
    [ -z "$cache" ] || mount --bind "$cache/apt" "$root/var/cache/apt/archives"
    chroot "$root" "$@"' sh "$root" "$cache" \
    setpriv --reuid "$1" --regid "$1" --init-groups \
    env -i "${variables[@]}" "HOME=$([[ $1 == root ]] && echo /root || echo "$home")" \
    bash -ec "cd && $2" </dev/null
}

apt_install='DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends >/dev/null'

# Makes $root, with the user and with what use.sh needs in /srv.
make_root() {
  root=$scratch/$1
  cp -a "$base" "$root"
  mkdir -p "$root"/{cache,dev/shm,dev/pts,usr/local/share}
  cp /etc/{hosts,resolv.conf} "$root/etc"
  [[ ! -d /usr/local/share/ca-certificates ]] ||
    cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
  # No package starts its service on this machine's ports, and none waits for the disk.
  install /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
  cp -r "$scratch/model" "$CLIKA_ROOT/tests/install/use.sh" "$root/srv"
  if [[ $user != root ]]; then
    as root "apt-get update -qq && $apt_install sudo && useradd -m -U $user"
    printf '%s\n' "$user ALL=(ALL) NOPASSWD: ALL" "Defaults env_keep += \"${variables[*]%%=*}\"" \
      >"$root/etc/sudoers.d/$user"
  fi
}

# Fails if anything of Clika's is left. Python's caches are beyond an installer's knowledge.
check_clean() {
  as root "! find /usr /etc -iname '*clika*' -not -name '*.pyc' | grep ."
}

step_demo() {
  as "$user" 'clika/pipelines/demo.sh && grep -q person clika/build/demo/detections.jsonl'
}

step_tests() {
  as "$user" 'clika/tests/run.sh'
}

# install_from FOLDER: installs a source tree, uses it while the tree is away, and uninstalls it.
install_from() {
  as "$user" "cd $1 && pipelines/setup.sh && meson setup installed && meson compile -C installed
    $sudo meson install -C installed --quiet
    $sudo env $apt_install man-db"
  as "$user" "mv $1 gone
    /srv/use.sh /usr/local /srv/model/model.onnx job tool python c man
    mv gone $1
    $sudo ninja -C $1/installed uninstall | tail -n 4"
  check_clean
}

step_source() {
  install_from clika
}

# To meson, files that have changed their owner are uncommitted until git has looked at them.
step_dist() {
  as "$user" "clika/pipelines/setup.sh && $sudo env $apt_install git
    git -C clika update-index --refresh
    meson setup dist clika >/dev/null && meson dist -C dist --no-tests
    mkdir unpacked && tar -xf dist/meson-dist/*.tar.xz -C unpacked --strip-components 1"
  install_from unpacked
}

step_package() {
  local builder=$root
  as "$user" 'clika/pipelines/package.sh'
  make_root second
  cp "$builder$home"/clika/build/package/clika_*.deb "$root/srv"
  as "$user" "$sudo apt-get update -qq && $sudo env $apt_install /srv/clika_*.deb
    /srv/use.sh /usr /srv/model/model.onnx job tool python
    $sudo env $apt_install gcc libgstreamer-plugins-base1.0-dev man-db
    /srv/use.sh /usr /srv/model/model.onnx c man
    $sudo apt-get purge -qq clika >/dev/null"
  check_clean
  root=$builder
}

mkdir -p "$CLIKA_BUILD_DIR/roots"
if [[ ! -d $base ]]; then
  clika_install_packages debootstrap
  rm -rf "$base.partial"
  debootstrap --variant=minbase bookworm "$base.partial" >/dev/null
  mv "$base.partial" "$base"
fi
scratch=$(mktemp -d "$CLIKA_BUILD_DIR/roots/run.XXXX")
$keep || trap 'rm -rf --one-file-system "$scratch"' EXIT
mkdir "$scratch/model"
clika_python -c "$CLIKA_ROOT/tests/requirements.txt" numpy onnx pillow
"$CLIKA_PYTHON" "$CLIKA_ROOT/tests/install/detector.py" "$scratch/model"

sudo=$([[ $user == root ]] || echo sudo)
[[ ! $cache ]] || { mkdir -p "$cache"/{apt/partial,ccache} && chmod 777 "$cache/ccache"; }
make_root first
[[ ! $cache ]] || as root "apt-get update -qq && $apt_install ccache"
git clone -q "file://$CLIKA_ROOT" "$root$home/clika"
as root "chown -R $user: $home"

for step; do
  start=$SECONDS
  echo "== $step, as $user in $root"
  "step_$step"
  echo "== $step passed in $((SECONDS - start)) s"
done

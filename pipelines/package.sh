#!/usr/bin/env bash
# Builds a Debian package from the build folder, compiling only what is not yet compiled there,
# and prints its path.
set -euo pipefail
# shellcheck source=pipelines/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

(($# == 0)) || { echo "usage: $0" >&2; exit 2; }
[[ $CLIKA_DISTRIBUTION == debian ]] || { echo "$0: this needs Debian or Ubuntu" >&2; exit 1; }
clika_install_packages "${CLIKA_PACKAGES[@]}" debhelper dh-python
[[ -f $CLIKA_BUILD_DIR/build.ninja ]] || clika_configure

# introspect QUESTION EXPRESSION: prints a part of meson's answer about the build.
introspect() {
  meson introspect "$CLIKA_BUILD_DIR" "--$1" |
    /usr/bin/python3 -c "import json, sys; answer = json.load(sys.stdin); print($2)"
}
version=$(introspect projectinfo "answer['version']")
prefix=$(introspect buildoptions "next(o['value'] for o in answer if o['name'] == 'prefix')")

folder=$CLIKA_BUILD_DIR/package
rm -rf "$folder"
mkdir -p "$folder/source"
cp -r "$CLIKA_ROOT/pipelines/debian" "$folder/source"
cp "$CLIKA_ROOT/LICENSE" "$folder/source/debian/copyright"

# No object depends on the prefix, so the build is borrowed, and given back as it was. So is its
# list of what `ninja uninstall` removes.
installed=$CLIKA_BUILD_DIR/meson-logs/install-log.txt
[[ ! -f $installed ]] || mv "$installed" "$folder"
give_back() {
  rm -f "$installed"
  [[ ! -f $folder/install-log.txt ]] || mv "$folder/install-log.txt" "$installed"
  clika_configure "--prefix=$prefix"
}
trap give_back EXIT
clika_configure --prefix=/usr
ninja -C "$CLIKA_BUILD_DIR" product >&2

cd "$folder/source"
cat >debian/changelog <<END
clika ($version) unstable; urgency=medium

  * See CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R)
END
dpkg-buildpackage --build=binary --no-sign --no-pre-clean >&2
ls "$folder"/clika_*.deb

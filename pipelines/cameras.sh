#!/usr/bin/env bash
# Usage: pipelines/cameras.sh [-o LOCATION] MODEL NAME=URI...
#
# Detects and tracks objects in any number of cameras, on one loaded model, until Ctrl-C. A line of
# JSON for each frame with an object goes to LOCATION: a file, mqtt://host/topic (to which each
# camera adds /NAME), or standard output. A URI may also be a video file.
set -euo pipefail

usage() {
  echo "usage: $0 [-o LOCATION] MODEL NAME=URI..." >&2
  exit 2
}

location=-
while getopts o: option; do
  [[ $option == o ]] || usage
  location=$OPTARG
done
shift $((OPTIND - 1))
(($# >= 2)) || usage
model=$1

pipeline=()
for camera in "${@:2}"; do
  [[ $camera =~ ^([[:alnum:]_-]+)=(.+)$ ]] || usage
  name=${BASH_REMATCH[1]} uri=${BASH_REMATCH[2]} own_location=$location
  [[ $location != mqtt*://* ]] || own_location=$location/$name
  pipeline+=(
    clikadecode "name=$name" "uri=$uri" ! clikainfer "name=$name-model" "model=$model" ! clikatrack
    ! clikasink "stream=$name" emit=results if-exists=append "location=$own_location"
  )
done

# shellcheck source=pipelines/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
clika_build

# Each camera takes a few dozen descriptors.
ulimit -n hard
# -q would hide the warnings about cameras, so the tool's own lines are sent to standard error.
gst-launch-1.0 -e --no-position "${pipeline[@]}" | {
  trap '' INT
  while IFS= read -r line; do
    case $line in
    '{'*) printf '%s\n' "$line" ;;
    'Redistribute latency'*) ;;
    *) printf '%s\n' "$line" >&2 ;;
    esac
  done
}

#!/usr/bin/env bash
# An example for each task on pictures. It first installs what is missing, and builds Clika.
set -euo pipefail

usage() {
  cat >&2 <<END
usage: $0 EXAMPLE INPUT OUTPUT MODEL [SECOND-MODEL] [SETTING=VALUE...]

  draw     boxes, masks, poses, oriented boxes, faces or a map of classes
  small    small objects, in tiles at the frame's own resolution
  each     a SECOND-MODEL on each tracked object: a classifier, a pose, an embedding
  read     a text detector, and a SECOND-MODEL that reads each line
  list     only the results: classes, embeddings or raw tensors; give - as OUTPUT
  render   an upscaled picture, a cut-out or a depth map
  portrait the background blurred, by a matte

INPUT is a picture, a video or a URI. OUTPUT ends in .png or .webm, or is - for none, or
"screen". The results are printed as JSON lines. The settings go to the last model.
END
  exit 2
}

[[ $# -ge 4 && $3 =~ ^(-|screen|.*\.(png|webm))$ ]] || usage
example=$1 input=$2 output=$3
models=(clikainfer "model=$4")
shift 4

after=(clikaoverlay)
case $example/${1+more} in
draw/*) ;;
small/*) models+=(tiles=native) ;;
each/more) models+=(! clikatrack ! clikainfer "model=$1" 'regions=*') && shift ;;
read/more) models+=(! clikainfer "model=$1" regions=text) && shift ;;
list/*) after=(identity) ;;
render/*) after=(clikarender) ;;
portrait/*) after=(clikaoverlay blur=background) ;;
*) usage ;;
esac

# shellcheck source=pipelines/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
clika_build

case $output in
-) sink=(fakesink) ;;
screen)
  sink=(autovideosink)
  # A still picture stays until Ctrl-C.
  [[ $(gst-typefind-1.0 "$input" 2>&1) != "$input - image/"* ]] || sink=(imagefreeze ! autovideosink)
  ;;
*.png) sink=(pngenc snapshot=true ! filesink "location=$output") ;;
*.webm) sink=(vp8enc deadline=1 target-bitrate=4000000 ! webmmux ! filesink "location=$output") ;;
esac

exec gst-launch-1.0 -q --eos-on-shutdown clikadecode "uri=$input" ! "${models[@]}" "$@" \
  ! tee name=t t. ! queue ! clikasink t. ! queue ! "${after[@]}" ! "${sink[@]}"

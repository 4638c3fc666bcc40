#!/usr/bin/env bash
# Usage: pipelines/demo.sh [FILE]
#
# Shows the objects in FILE (a video or a picture), or else in the camera or a sample video.
# Without a display, it saves what it would have shown. It first installs what is missing, builds
# Clika and gets a model.
set -euo pipefail

# Without a display, this much of the camera or the sample is saved.
readonly frame_limit=60

file=
if [[ $# -gt 1 || ${1-} == -h || ${1-} == --help ]]; then
  echo "usage: $0 [FILE]" >&2
  exit 2
elif [[ $# -eq 1 ]]; then
  [[ -f $1 && -r $1 ]] || { echo "$0: cannot read the file '$1'" >&2; exit 1; }
  file=$(realpath -- "$1")
fi

# shellcheck source=pipelines/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
clika_build
folder=$CLIKA_BUILD_DIR/demo
mkdir -p "$folder"

# Cameras come with other device files, for metadata and codecs, which give no frames.
find_camera() {
  for device in /dev/video*; do
    if timeout 10 gst-launch-1.0 -q v4l2src device="$device" num-buffers=1 \
      ! fakesink &>/dev/null; then
      echo "$device"
      return
    fi
  done
}

# The variables may name a display that is gone, which autovideosink does not survive.
has_display() {
  local probe=(timeout 10 gst-launch-1.0 -q videotestsrc num-buffers=0 !)
  [[ ${DISPLAY-} ]] && "${probe[@]}" ximagesink &>/dev/null && return
  [[ ${WAYLAND_DISPLAY-} ]] && "${probe[@]}" waylandsink &>/dev/null
}

# The video is taken out of its package, which needs no root and works on slim systems, where
# documentation is never installed.
get_sample() (
  [[ $CLIKA_DISTRIBUTION == debian ]] ||
    { echo "$0: there is no camera, so name a video or a picture" >&2; exit 1; }
  echo "Getting the sample video from the package opencv-doc (96 MB)."
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  mkdir -p lists/partial
  apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
    -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download opencv-doc
  dpkg-deb --fsys-tarfile opencv-doc_*.deb | tar -xO --wildcards '*/vtest.avi' >vtest.avi
  mv vtest.avi "$folder"
)

is_picture=false
limit=(! identity "eos-after=$((frame_limit + 1))")
if [[ $file ]]; then
  source=(filesrc "location=$file")
  limit=()
  [[ $(gst-typefind-1.0 "$file") == "$file - image/"* ]] && is_picture=true
elif camera=$(find_camera) && [[ $camera ]]; then
  source=(v4l2src "device=$camera")
else
  [[ -f $folder/vtest.avi ]] || get_sample
  source=(filesrc "location=$folder/vtest.avi")
fi

model=$folder/detr-resnet-50.onnx
if [[ ! -f $model ]]; then
  echo "Getting the model, DETR ResNet-50 (Apache-2.0, 167 MB)."
  clika_python numpy onnx safetensors huggingface_hub
  "$CLIKA_PYTHON" "$CLIKA_ROOT/pipelines/export_detr.py" "$model"
fi

saved=
options=(-q)
if has_display; then
  limit=()
  sink=(autovideosink sync=false)
  $is_picture && sink=(imagefreeze ! autovideosink)
  echo "Showing the detections. Press Ctrl-C to stop."
elif $is_picture; then
  saved=$folder/detections.png
  sink=(pngenc snapshot=true ! filesink "location=$saved")
else
  saved=$folder/detections.webm
  options+=(--eos-on-shutdown)
  sink=(vp8enc deadline=1 cpu-used=8 target-bitrate=4000000 ! webmmux ! filesink "location=$saved")
  echo "There is no display, so the video is being saved. Ctrl-C ends it early."
fi

results=$folder/detections.jsonl
gst-launch-1.0 "${options[@]}" "${source[@]}" ! clikadecode \
  ! clikainfer "model=$model" threshold=0.9 "${limit[@]}" ! tee name=t \
  t. ! queue ! clikasink "location=$results" \
  t. ! queue ! clikaoverlay ! videoconvert ! "${sink[@]}"

echo "Frames: $(wc -l <"$results"). Detections:"
grep -o '"label":"[^"]*"' "$results" | cut -d '"' -f 4 | sort | uniq -c | sort -rn || echo "none"
echo "Results as JSON lines: $results"
[[ -z $saved ]] || echo "Saved: $saved"
echo "To use Clika outside this folder, see $CLIKA_ROOT/docs/install.md"

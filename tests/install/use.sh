#!/usr/bin/env bash
# use.sh PREFIX MODEL PART...: uses the Clika that is installed in PREFIX, as a newcomer would. The
# model is detector.py's, and the parts are job, tool, python, c and man.
set -euo pipefail
examples=$1/share/doc/clika/examples model=$2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
gst-launch-1.0 -q videotestsrc num-buffers=5 ! video/x-raw,format=I420,width=128,height=128 \
  ! x264enc ! mp4mux ! filesink location=street.mp4

# expect COUNT TEXT COMMAND...: the command succeeds, with the text on so many lines.
expect() {
  "${@:3}" >output
  [[ $(grep -cF -- "$2" output) == "$1" ]] || { cat output && echo "lacks $1 of: $2" && exit 1; }
}

for part in "${@:3}"; do
  case $part in
  job)
    expect 5 '"label":"person"' gst-launch-1.0 -q filesrc location=street.mp4 ! clikadecode \
      ! clikainfer "model=$model" ! clikatrack ! clikaoverlay ! clikasink
    ;;
  tool) expect 1 median_ms clika bench "$model" --seconds 0 --json ;;
  python) expect 1 "{'person': 1}" "$examples/census.py" "$model" street.mp4 ;;
  c)
    read -ra flags < <(pkg-config --cflags --libs gstclika-1.0 gstreamer-app-1.0)
    cc "$examples/objects.c" "${flags[@]}"
    expect 5 'person 0.75 at 32,32' ./a.out "$model" street.mp4
    ;;
  man) expect 1 'inspect, run and time ONNX models' man clika ;;
  *) echo "$0: there is no part '$part'" >&2 && exit 2 ;;
  esac
  echo "$part works"
done

#!/usr/bin/env bash
# Examples with sound. Each first installs what is missing, builds Clika and gets its models.
set -euo pipefail

usage() {
  cat >&2 <<END
usage: $0 speech [FILE]          when someone speaks, as JSON lines
       $0 transcribe [FILE]      what they say, as JSON lines
       $0 subtitles FILE >X.srt  the same as subtitles
       $0 denoise FILE >X.wav    the sound without its noise
       $0 captions               the camera with captions, and the denoised microphone
Without a FILE it listens to the microphone, until Ctrl-C. WHISPER names another model than
whisper-tiny, such as whisper-small.
END
  exit 2
}

case ${1-}/$# in
speech/[12] | transcribe/[12] | subtitles/2 | denoise/2 | captions/1) ;;
*) usage ;;
esac
# A WAV file's header is written last, which a pipe does not allow.
if [[ $1 == denoise && ! -f /dev/stdout ]]; then
  usage
fi

source=(autoaudiosrc)
if (($# == 2)); then
  [[ -f $2 && -r $2 ]] || { echo "$0: cannot read the file '$2'" >&2; exit 1; }
  source=(filesrc "location=$2")
fi

# shellcheck source=pipelines/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
clika_build
folder=$CLIKA_BUILD_DIR/demo
mkdir -p "$folder"

silero=$folder/silero-vad.onnx
whisper=$folder/${WHISPER:-whisper-tiny}
gtcrn=$folder/gtcrn.onnx

# The file is taken out of its makers' Python package, which would install PyTorch.
get_silero() {
  [[ -f $silero ]] && return
  echo "Getting Silero VAD (MIT, 2 MB)." >&2
  clika_python --no-deps --upgrade --target "$folder/package" silero-vad==6.3
  mv "$folder/package/silero_vad/data/silero_vad.onnx" "$silero"
  rm -r "$folder/package"
}

get_whisper() {
  [[ -d $whisper ]] && return
  echo "Getting ${whisper##*/}." >&2
  clika_python numpy onnx safetensors huggingface_hub
  "$CLIKA_PYTHON" "$CLIKA_ROOT/pipelines/fetch_speech.py" "${whisper##*/}" "$whisper" >&2
}

get_gtcrn() {
  local commit=3862c44808dca492ea5a8a145d2dc2a1028d08c8
  local sum=b4718df6228e7bdf1a8a435cf98f838636eb2fd331acabf86ba87c5192ebcb87

  [[ -f $gtcrn ]] && return
  echo "Getting GTCRN (MIT, under 1 MB) as $gtcrn." >&2
  clika_install_packages curl ca-certificates
  curl --fail --silent --show-error --location --output "$gtcrn.partial" \
    "https://github.com/Xiaobin-Rong/gtcrn/raw/$commit/stream/onnx_models/gtcrn_simple.onnx"
  sha256sum --check --quiet <<<"$sum  $gtcrn.partial" >&2
  mv "$gtcrn.partial" "$gtcrn"
}

launch() {
  exec gst-launch-1.0 -q --eos-on-shutdown "${source[@]}" ! clikaaudio ! "$@"
}

detect=(clikainfer "model=$silero")
transcribe=("${detect[@]}" ! clikainfer "model=$whisper" regions=speech)
denoise=(clikainfer "model=$gtcrn" ! clikarender)

case $1 in
speech)
  get_silero
  launch "${detect[@]}" ! clikasink emit=events
  ;;
transcribe)
  get_silero
  get_whisper
  launch "${transcribe[@]}" ! clikasink emit=events
  ;;
subtitles)
  get_silero
  get_whisper
  launch "${transcribe[@]}" ! clikarender ! srtenc ! fdsink
  ;;
denoise)
  get_gtcrn
  launch "${denoise[@]}" ! audioconvert ! audio/x-raw,format=S16LE ! wavenc ! fdsink
  ;;
captions)
  get_gtcrn
  get_silero
  get_whisper
  echo "Use headphones, or the microphone will hear itself. Press Ctrl-C to stop." >&2
  launch "${denoise[@]}" ! tee name=t \
    t. ! queue ! audioconvert ! audioresample ! autoaudiosink \
    t. ! queue ! "${transcribe[@]}" ! clikarender ! queue leaky=downstream ! captions.text_sink \
    autovideosrc ! clikadecode ! queue ! textoverlay name=captions ! videoconvert ! autovideosink
  ;;
esac

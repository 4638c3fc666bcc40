#!/usr/bin/env bash
# Runs a command with the GStreamer that is installed in $CLIKA_GSTREAMER.
export PATH=$CLIKA_GSTREAMER/bin:$PATH
export LD_LIBRARY_PATH=$CLIKA_GSTREAMER/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export GST_PLUGIN_SYSTEM_PATH=$CLIKA_GSTREAMER/lib/gstreamer-1.0
export GST_PLUGIN_SCANNER=$CLIKA_GSTREAMER/libexec/gstreamer-1.0/gst-plugin-scanner
export GST_REGISTRY=${GST_REGISTRY:-$CLIKA_GSTREAMER/registry}.other
exec "$@"

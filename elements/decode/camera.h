/* A live source that outlasts its connections. Each is a reader, which a thread of the camera's
 * own starts, watches and replaces. The pipeline sees none of their states, errors or ends: only a
 * warning for a fault, and a "clika-camera" message when data begins or ceases to come. */
#pragma once

#include "elements/decode/reader.h"

/* A connection that gives nothing for @timeout has stalled. The reference is not floating. */
GstElement *clika_camera_new (const ClikaReading *reading, GTimeSpan timeout);

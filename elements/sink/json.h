/* One frame's results as a line of JSON. */
#pragma once

#include <clika/results.h>
#include <gst/gst.h>

typedef struct {
  const char *stream; /* valid UTF-8, or NULL */
  GstClockTime pts;   /* in stream time, or GST_CLOCK_TIME_NONE */
  guint64 frame;
  GDateTime *captured; /* NULL unless the stream is live */
} ClikaFrameStamp;

/* Appends the line, with its line break, to @json. */
void clika_json_append_line (GString *json, const ClikaFrameStamp *stamp,
                             const ClikaResults *results);

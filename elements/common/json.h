/* The results of one frame, or of one stretch of sound, as a line of JSON. */
#pragma once

#include <clika/results.h>
#include <gst/gst.h>

typedef struct {
  const char *stream;        /* valid UTF-8, or NULL */
  const GstSegment *segment; /* takes time stamps to stream time */
  GstClockTime pts;          /* the buffer's; sound has its own span */
  guint64 frame;
  const char *snapshot; /* the file that shows this frame's events, or NULL */
  GDateTime *captured;  /* NULL unless the stream is live */
} ClikaFrameStamp;

/* Appends the line, with its line break, to @json. */
void clika_json_append_line (GString *json, const ClikaFrameStamp *stamp,
                             const ClikaResults *results);

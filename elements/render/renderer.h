/* A renderer makes one kind of media out of the results on a stream. The element chooses one when
 * the input's caps come, and keeps the events in order. All is called on the streaming thread. */
#pragma once

#include <gst/clika/meta.h>

typedef enum {
  CLIKA_RENDER_AUTO,
  CLIKA_RENDER_ALPHA,
  CLIKA_RENDER_MASK,
} ClikaRenderMode;

typedef enum {
  CLIKA_TIMING_AUTO,
  CLIKA_TIMING_NOW,
  CLIKA_TIMING_SPOKEN,
  CLIKA_TIMING_WAIT,
} ClikaTextTiming;

typedef struct ClikaRenderer ClikaRenderer;

/* A renderer's own structure begins with a ClikaRenderer, and begins zeroed. */
typedef struct {
  const char *takes, *gives; /* caps */
  const char *source;        /* for messages: the model that it needs */
  gsize size;
  gboolean sparse; /* its output is no unbroken stream, and shares no tags with the input */

  /* It calls clika_renderer_set_output() here, or else before its first push. */
  gboolean (*set_caps) (ClikaRenderer *renderer, GstCaps *caps, GError **error);
  /* Pushes what it makes of @buffer, which it does not take, on the source pad. */
  GstFlowReturn (*render) (ClikaRenderer *renderer, GstBuffer *buffer);

  /* The rest are optional. Without this one, a gap in the input is passed on. */
  void (*skip) (ClikaRenderer *renderer, GstClockTime time, GstClockTime duration);
  /* Pushes what it holds, where the stream or its segment ends. Reset follows. */
  void (*drain) (ClikaRenderer *renderer);
  /* Forgets the stream. */
  void (*reset) (ClikaRenderer *renderer);
  void (*close) (ClikaRenderer *renderer);
  void (*propose_allocation) (ClikaRenderer *renderer, GstQuery *query);
} ClikaRendererClass;

struct ClikaRenderer {
  const ClikaRendererClass *klass;
  GstElement *element;
  GstPad *sink_pad, *src_pad;
  const GstSegment *segment;
  ClikaRenderMode mode;
  ClikaTextTiming timing;
};

extern const ClikaRendererClass clika_picture_renderer, clika_sound_renderer, clika_text_renderer;

/* Sends the output's caps, unless they are those in force, and the events that waited for them. */
gboolean clika_renderer_set_output (ClikaRenderer *renderer, GstCaps *caps);

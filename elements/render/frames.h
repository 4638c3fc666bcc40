/* The frames that a renderer makes: drawn in a format of its choice, and converted if what follows
 * takes only another. */
#pragma once

#include "elements/common/picture.h"
#include "elements/render/renderer.h"

/* It starts zeroed. */
typedef struct {
  GstVideoInfo drawn, given;
  GstBufferPool *pool;
  GstBuffer *canvas;           /* NULL when frames are given as they are drawn */
  GstVideoConverter *exporter; /* from @drawn to @given */
  GstVideoConverter *importer; /* to @drawn, from the part @view of frames like @source */
  GstVideoInfo source;
  GstVideoRectangle view;
} ClikaFrames;

/* Negotiates, unless that is done for @drawn. @preferred is the format to give, if it is taken. */
gboolean clika_frames_configure (ClikaFrames *frames, ClikaRenderer *renderer,
                                 const GstVideoInfo *drawn, GstVideoFormat preferred);
void clika_frames_clear (ClikaFrames *frames);

/* Maps a frame to draw on, which clika_frames_end() must get. */
gboolean clika_frames_begin (ClikaFrames *frames, GstVideoFrame *canvas);
/* Draws @picture over the whole of @canvas. */
void clika_frames_import (ClikaFrames *frames, const ClikaPicture *picture, GstVideoFrame *canvas);
/* Returns the buffer to push, or NULL for lack of memory. */
GstBuffer *clika_frames_end (ClikaFrames *frames, GstVideoFrame *canvas);

/* What models found in one frame, or in one stretch of sound. Results are immutable and
 * reference-counted, may be shared between threads, and outlive the model that made them.
 * Everything that they point to lives as long as they do. Positions and scores are finite, and
 * text is valid UTF-8. */
#pragma once

#include <clika/frame.h>
#include <clika/tensor.h>

G_BEGIN_DECLS

typedef struct ClikaResults ClikaResults;

typedef struct {
  const char *label; /* the class's number as text, for a model without labels */
  int index;         /* -1 where another's detector did not say */
  float score;
} ClikaClass;

typedef struct {
  float x, y;
} ClikaPoint;

typedef struct {
  float x, y; /* in pixels of the frame, and possibly outside it */
  float score;
} ClikaKeypoint;

/* Takes positions to another frame: x' = xx * x + xy * y + x0, and y' = yx * x + yy * y + y0. */
typedef struct {
  float xx, xy, x0;
  float yx, yy, y0;
  int width, height; /* of the other frame */
} ClikaAffine;

typedef enum {
  CLIKA_MAP_MATTE,   /* uint8 coverage: from 128 up, a point belongs to the foreground */
  CLIKA_MAP_CLASSES, /* uint8 class numbers; the results' classes name those that occur */
  CLIKA_MAP_DEPTH,   /* float32, as the model gave it */
  CLIKA_MAP_PICTURE, /* float32 or uint8, with one channel or three */
} ClikaMapKind;

/* A grid of cells that lies over the frame, at the model's resolution. Cell (x, y) spans x to x + 1
 * and y to y + 1 in the grid, and the grid may reach past the frame. */
typedef struct {
  ClikaMapKind kind;
  ClikaType type;
  gconstpointer data;
  int width, height, channels;
  gint64 column_stride, row_stride, channel_stride; /* in elements */
  ClikaAffine to_frame;
  /* Of a picture: channel c, in the order of @color, is element * std[c] + mean[c] in 0..255. */
  ClikaColor color;
  float mean[3], std[3];
  gboolean is_luma;             /* of a gray picture: its colours are the frame's */
  guint first_class, n_classes; /* those of the results' classes that this map gave */
} ClikaMap;

/* Writes the values of a uint8 map at the frame's pixels from (@x, @y) on, in rows of @stride
 * bytes. A matte is interpolated, and class numbers are those of the nearest cell. */
CLIKA_API void clika_map_sample (const ClikaMap *map, int x, int y, int width, int height,
                                 guint8 *values, gsize stride);
/* The same for a map of up to four channels, which each pixel has side by side. */
CLIKA_API void clika_map_sample_pixels (const ClikaMap *map, int x, int y, int width, int height,
                                        guint8 *pixels, gsize stride);

/* Writes one channel of a picture or a depth map as dense bytes, one for each cell. A depth goes
 * from 0 for its least value within the frame to 255 for its greatest. */
CLIKA_API void clika_map_get_bytes (const ClikaMap *map, int channel, guint8 *bytes);

/* Later versions may add fields at the end, so objects are reached one by one. */
typedef struct {
  ClikaClass category;
  ClikaBox box; /* upright, in pixels of the frame, clipped to it, and never empty */
  const ClikaKeypoint *keypoints;
  guint n_keypoints;

  guint id;     /* from 1, and unique within the results */
  guint parent; /* the id of the object that this one was found in, or 0 */

  const ClikaMap *mask;      /* a matte, which counts only within the box; or NULL */
  const ClikaPoint *polygon; /* the mask's outline, or the corners of a turned box */
  guint n_polygon;

  /* An oriented object is @unturned, turned clockwise about its centre by @angle radians. */
  gboolean oriented;
  ClikaBox unturned;
  float angle;

  guint64 track;      /* from 1; 0 for an object that is not tracked */
  gboolean predicted; /* by the tracker, on a frame that the model skipped */

  /* The classes, text, embedding and tensors that later models gave for it, or NULL. */
  ClikaResults *findings;

  ClikaBox seen; /* the model's box, if @box is the tracker's filtered one; otherwise empty */
} ClikaObject;

/* An output of the model, undecoded: its numbers are whatever the model gave. */
typedef struct {
  const char *name;
  ClikaTensor *tensor;
} ClikaNamedTensor;

/* A stretch of sound, in nanoseconds on the timeline of the buffers' time stamps. */
typedef struct {
  gint64 start, end;
} ClikaSpan;

/* A stretch in which one class was heard. */
typedef struct {
  ClikaClass category;
  ClikaSpan span;
  gboolean open; /* it goes on, and will be reported again */
} ClikaSegment;

/* Sound that a model made, for the results' span. */
typedef struct {
  const float *samples; /* interleaved */
  gsize n_frames;
  int rate, channels;
} ClikaSound;

/* A line or a zone, and what the tracker has counted at it. */
typedef struct {
  const char *name;
  gboolean is_zone;
  const ClikaPoint *points;
  guint n_points;
  guint64 in, out; /* crossings in each direction, or entries and exits */
  guint occupancy; /* the objects in a zone now */
} ClikaCounter;

typedef enum {
  CLIKA_EVENT_CROSS,
  CLIKA_EVENT_ENTER,
  CLIKA_EVENT_LEAVE,
} ClikaEventType;

typedef struct {
  ClikaEventType type;
  const char *name; /* of the line or zone */
  const char *label;
  guint64 track;
  gboolean inwards; /* of a crossing */
  gint64 dwell;     /* on leaving: nanoseconds spent in the zone */
} ClikaEvent;

/* What was looked for, whether or not anything was found. */
typedef enum {
  CLIKA_RESULTS_OBJECTS = 1 << 0,
  CLIKA_RESULTS_CLASSES = 1 << 1,
  CLIKA_RESULTS_TENSORS = 1 << 2,
  CLIKA_RESULTS_SKIPPED = 1 << 3,    /* a model did not run on this frame */
  CLIKA_RESULTS_NON_FINITE = 1 << 4, /* a candidate was dropped for a NaN or an infinity */
  CLIKA_RESULTS_IMPORTED = 1 << 5,   /* objects of any label, by a detector that is not Clika's */
  CLIKA_RESULTS_BELOW_THRESHOLD = 1 << 6, /* the classes are listed, and were not found */
  CLIKA_RESULTS_INCOMPLETE = 1 << 7, /* a detector's "regions" has a label that nobody looked for */
} ClikaResultsFlags;

/* The results of a frame that no model ran on. */
CLIKA_API ClikaResults *clika_results_new_skipped (int width, int height);

/* Results that hold copies of another detector's objects. Of each, the class, box, keypoints,
 * orientation and track are taken, and @parent as the place of an earlier one, counted from 1. */
CLIKA_API ClikaResults *clika_results_new_imported (int width, int height,
                                                    const ClikaObject *objects, guint n_objects);

/* A copy in which each object that has no track gets its entry in @tracks: another tracker's ids.
 */
CLIKA_API ClikaResults *clika_results_add_tracks (ClikaResults *results, const guint64 *tracks);

/* What @earlier holds, then what @later holds, in @later's frame. @earlier may be NULL, and is
 * scaled if its frame has another size. Returns a new reference. */
CLIKA_API ClikaResults *clika_results_merge (ClikaResults *earlier, ClikaResults *later);

/* Follows the picture through scaling, cropping, flips and quarter turns. Boxes are clipped
 * again, and objects that fall outside the new frame are left out. Returns a new reference. */
CLIKA_API ClikaResults *clika_results_transform (ClikaResults *results, const ClikaAffine *affine);
/* The same, for a picture that was stretched to @width by @height. */
CLIKA_API ClikaResults *clika_results_scale (ClikaResults *results, int width, int height);

/* As bytes, for another process of the same version on this machine: they are no format to store.
 * Sound that a model made is left out. NULL past 2 GiB. */
CLIKA_API GBytes *clika_results_pack (ClikaResults *results);
CLIKA_API ClikaResults *clika_results_unpack (gconstpointer data, gsize size, GError **error);

CLIKA_API ClikaResults *clika_results_ref (ClikaResults *results);
CLIKA_API void clika_results_unref (ClikaResults *results);

CLIKA_API ClikaResultsFlags clika_results_get_flags (const ClikaResults *results);
/* The size of the frame that positions refer to: of its crop, if it had one. 0 for sound. */
CLIKA_API int clika_results_get_width (const ClikaResults *results);
CLIKA_API int clika_results_get_height (const ClikaResults *results);

/* Whether anything was found. Counters and an open segment alone are not. */
CLIKA_API gboolean clika_results_found_something (const ClikaResults *results);
/* Whether they hold an event, a closed segment or text. */
CLIKA_API gboolean clika_results_have_news (const ClikaResults *results);

/* Each model's objects and classes come best first. An index out of range gives NULL. */
CLIKA_API guint clika_results_get_n_objects (const ClikaResults *results);
CLIKA_API const ClikaObject *clika_results_get_object (const ClikaResults *results, guint index);
CLIKA_API guint clika_results_get_n_classes (const ClikaResults *results);
CLIKA_API const ClikaClass *clika_results_get_class (const ClikaResults *results, guint index);
CLIKA_API guint clika_results_get_n_tensors (const ClikaResults *results);
CLIKA_API const ClikaNamedTensor *clika_results_get_tensor (const ClikaResults *results,
                                                            guint index);
CLIKA_API guint clika_results_get_n_maps (const ClikaResults *results);
CLIKA_API const ClikaMap *clika_results_get_map (const ClikaResults *results, guint index);
CLIKA_API guint clika_results_get_n_counters (const ClikaResults *results);
CLIKA_API const ClikaCounter *clika_results_get_counter (const ClikaResults *results, guint index);
CLIKA_API guint clika_results_get_n_events (const ClikaResults *results);
CLIKA_API const ClikaEvent *clika_results_get_event (const ClikaResults *results, guint index);

/* The index of the object with this id, or -1. */
CLIKA_API int clika_results_find_object (const ClikaResults *results, guint id);

/* Each of these is NULL where there is none, and the last model's where several gave one. */
CLIKA_API const char *clika_results_get_text (const ClikaResults *results);
CLIKA_API const float *clika_results_get_embedding (const ClikaResults *results, guint *length);
CLIKA_API const ClikaSpan *clika_results_get_span (const ClikaResults *results);
CLIKA_API const ClikaSegment *clika_results_get_segment (const ClikaResults *results);
CLIKA_API const ClikaSound *clika_results_get_sound (const ClikaResults *results);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaResults, clika_results_unref)

G_END_DECLS

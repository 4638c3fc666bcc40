/* A listener follows one stream of sound for an analyzer whose model takes sound. It cuts windows,
 * carries the model's state and keeps time. One thread at a time may use it. */
#pragma once

#include <clika/analyzer.h>

G_BEGIN_DECLS

/* What a model wants of its sound, which is interleaved floats from -1 to 1. */
typedef struct {
  int rate, channels;
  gint64 latency;       /* nanoseconds by which the sound that it makes, if any, trails its input */
  gboolean has_regions; /* it hears only the segments that an earlier model finds */
} ClikaSoundInput;

/* NULL for a model that takes something else. It belongs to the description. */
CLIKA_API const ClikaSoundInput *
clika_description_get_sound_input (const ClikaDescription *description);

/* The ClikaTensor that each input of @model is given for a first window of silence; or NULL, as for
 * a transcriber or another medium. */
CLIKA_API GPtrArray *clika_description_make_sound_inputs (const ClikaDescription *description,
                                                          ClikaModel *model);

/* The next piece of a stream, of any length. Nothing in it need outlive the call. */
typedef struct {
  const float *samples;
  gsize n_frames; /* a frame is a sample of each channel */
  /* Of the first, in nanoseconds; negative if it is not known. Results are timed by counting
   * samples, so jitter does not show in them. After a jump, the stream is ended and begun anew. */
  gint64 time;
  const GPtrArray *earlier; /* the ClikaResults that earlier models gave for it, or NULL */
  /* If so, transcription runs beside the stream, and its results come with later pieces. */
  gboolean live;
} ClikaSoundPiece;

typedef struct {
  guint64 bytes_copied; /* so far, for windows that span two pieces */
  double backlog;       /* seconds of sound that wait for transcription */
} ClikaListenerStats;

typedef struct ClikaListener ClikaListener;

/* The listener keeps a reference to @analyzer, and follows its live settings. */
CLIKA_API ClikaListener *clika_listener_new (ClikaAnalyzer *analyzer, GError **error);
/* A listener without a model. Each result has one tensor: a window of samples or of their features,
 * as @settings say, which are those of clika_description_new(). @shape is the tensor's without the
 * batch, unless @rank is 0. */
CLIKA_API ClikaListener *clika_listener_new_cutter (GHashTable *settings, guint rank,
                                                    const gint64 *shape, GError **error);
CLIKA_API void clika_listener_free (ClikaListener *listener);

CLIKA_API const ClikaSoundInput *clika_listener_get_input (const ClikaListener *listener);

/* Runs the model, on the calling thread, for each window that @piece completes. Appends new
 * references to ClikaResults to @results, in order. After a failure, reset the listener. */
CLIKA_API gboolean clika_listener_hear (ClikaListener *listener, const ClikaSoundPiece *piece,
                                        GPtrArray *results, GError **error);
/* Ends the stream: runs the last, partial window and closes open segments. Another may follow. */
CLIKA_API gboolean clika_listener_finish (ClikaListener *listener, GPtrArray *results,
                                          GError **error);
/* Forgets the stream, as after a seek. */
CLIKA_API void clika_listener_reset (ClikaListener *listener);
/* From any thread: makes calls fail soon with CLIKA_STATUS_CANCELLED, until the next reset. */
CLIKA_API void clika_listener_cancel (ClikaListener *listener);

CLIKA_API ClikaListenerStats clika_listener_get_stats (ClikaListener *listener);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaListener, clika_listener_free)

G_END_DECLS

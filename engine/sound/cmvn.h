/* Mean and variance normalisation of [frames, values]. */
#pragma once

#include <glib.h>

/* In the order of clika_cmvn_words. */
typedef enum {
  CLIKA_CMVN_NONE,
  CLIKA_CMVN_MEAN, /* these two by each window's own statistics */
  CLIKA_CMVN_MEAN_VARIANCE,
  CLIKA_CMVN_FIXED,
} ClikaCmvnKind;

typedef struct {
  ClikaCmvnKind kind;
  guint n_values;
  float *means, *scales; /* fixed ones, for each value */
} ClikaCmvn;

/* These fill a @cmvn that has only its @n_values. The file holds Kaldi's statistics, binary or as
 * text: a row of sums and their count, and a row of sums of squares. */
gboolean clika_cmvn_read (ClikaCmvn *cmvn, const char *path, GError **error);
void clika_cmvn_set_uniform (ClikaCmvn *cmvn, float mean, float deviation);
void clika_cmvn_clear (ClikaCmvn *cmvn);

/* A window's own statistics are those of its first @n_heard frames. */
void clika_cmvn_apply (const ClikaCmvn *cmvn, float *values, gint64 n_frames, gint64 n_heard);

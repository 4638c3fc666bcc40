/* How a model's port arranges sound or its features. The plain arrangement is [frames, values,
 * parts]: values are channels or bins, and parts are those of a complex number. */
#pragma once

#include <clika/model.h>

enum {
  CLIKA_AXIS_FRAMES,
  CLIKA_AXIS_VALUES,
  CLIKA_AXIS_PARTS,
  CLIKA_N_SOUND_AXES,
};

typedef struct {
  guint rank;
  int axes[CLIKA_N_SOUND_AXES];     /* the port's; -1 for one that it does without */
  gint64 sizes[CLIKA_N_SOUND_AXES]; /* the frames' is -1 if it is open */
} ClikaArrangement;

/* Whether the port has room for @n_values and @n_parts, beside at most one other axis that is not
 * 1. Where the shape leaves doubt, @values_last says on which side of the frames the values are. */
gboolean clika_arrangement_find (ClikaArrangement *arrangement, const ClikaPort *port,
                                 gint64 n_values, gint64 n_parts, gboolean values_last);

void clika_arrangement_get_shape (const ClikaArrangement *arrangement, gint64 n_frames,
                                  gint64 *shape);
gboolean clika_arrangement_is_plain (const ClikaArrangement *arrangement);

/* These copy @n_frames from and to the plain arrangement. */
void clika_arrangement_scatter (const ClikaArrangement *arrangement, gint64 n_frames,
                                const float *plain, float *arranged);
void clika_arrangement_gather (const ClikaArrangement *arrangement, gint64 n_frames,
                               const float *arranged, float *plain);

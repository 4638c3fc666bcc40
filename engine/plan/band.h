/* A windowed step, called on some rows of one image. */
#pragma once

#include "engine/operators/convolution.h"
#include "engine/operators/pooling.h"
#include "engine/plan/plan.h"

#define CLIKA_ROW_AXIS 2

typedef struct {
  gint64 first, end;
} ClikaRowRange;

#define CLIKA_ALL_ROWS ((ClikaRowRange){0, G_MAXINT32})

/* The call points into the rest. */
typedef struct {
  ClikaCall call;
  ClikaView inputs[CLIKA_CONV_RESIDUAL + 1], output;
  union {
    ClikaWindow window;
    ClikaConvParams convolution;
    ClikaPoolParams pool;
  } params;
} ClikaBand;

/* Whether every band of the step sees some of the input, and not only padding. */
gboolean clika_step_fits_bands (const ClikaStep *step);

/* The rows of the input that @rows of the output are made from. */
ClikaRowRange clika_call_get_rows_read (const ClikaCall *call, ClikaRowRange rows);
/* Whether the call has a residual of the output's shape. */
gboolean clika_call_has_residual (const ClikaCall *call);

/* The bytes in one row of a map, without any gaps. */
gsize clika_view_get_row_size (const ClikaView *map);
/* Makes @view some rows of one image. Its data is that of row @top, or NULL. */
void clika_view_take_rows (ClikaView *view, gint64 image, ClikaRowRange rows, gint64 top);

/* Makes @band the call that gives @rows of the output. */
void clika_band_init (ClikaBand *band, const ClikaStep *step, const ClikaCall *call, gint64 image,
                      ClikaRowRange rows);
gsize clika_band_get_scratch_size (const ClikaStep *step, const ClikaCall *call, ClikaRowRange rows,
                                   int team_size);
void clika_band_run (const ClikaStep *step, const ClikaCall *call, gint64 image, ClikaRowRange rows,
                     ClikaTeam *team);

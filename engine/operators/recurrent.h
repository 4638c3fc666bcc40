/* RNN, GRU and LSTM. */
#pragma once

#include "engine/core/view.h"
#include "engine/operators/elementwise.h"

enum {
  CLIKA_RECURRENT_INPUT,
  CLIKA_RECURRENT_WEIGHTS,
  CLIKA_RECURRENT_RECURRENCE,
  CLIKA_RECURRENT_BIAS,
  CLIKA_RECURRENT_LENGTHS,
  CLIKA_RECURRENT_INITIAL_HIDDEN,
  CLIKA_RECURRENT_INITIAL_CELL,
  CLIKA_RECURRENT_PEEPHOLES,
};

enum {
  CLIKA_RECURRENT_SEQUENCE,
  CLIKA_RECURRENT_LAST_HIDDEN,
  CLIKA_RECURRENT_LAST_CELL,
};

/* In the order of the attribute's choices. */
enum {
  CLIKA_RECURRENT_FORWARD,
  CLIKA_RECURRENT_REVERSE,
  CLIKA_RECURRENT_BIDIRECTIONAL,
};

typedef struct {
  guint gates; /* 1 for RNN; 3 for GRU: z, r, h; 4 for LSTM: i, o, f, c */
  gint64 hidden;
  guint direction;
  gboolean batch_first, linear_before_reset, input_forget;
  float clip;
  ClikaFunction functions[2][3]; /* for each direction, as the specification's f, g and h */
} ClikaRecurrentParams;

static inline gboolean
clika_recurrent_runs_backwards (const ClikaRecurrentParams *params, gint64 direction)
{
  return params->direction == CLIKA_RECURRENT_REVERSE || direction == 1;
}

/* The input, the sequence or a state, with its axes as layout=0 has them: [time, batch, inputs],
 * [time, direction, batch, hidden] and [direction, batch, hidden]. @view may be NULL, and the
 * result is then absent. */
ClikaView clika_recurrent_view (const ClikaRecurrentParams *params, const ClikaView *view);

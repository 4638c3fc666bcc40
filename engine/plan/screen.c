#include "engine/plan/screen.h"

#include <math.h>
#include <string.h>

#include "engine/operators/match.h"
#include "engine/plan/band.h"

/* Rows are run in whole tiles of Winograd's, and in one band across a shorter gap. */
#define LEAST_GAP 4
/* Allows for the rounding of the sigmoid. */
#define SLACK 0.99f

static gboolean
gives_readable_scores (const ClikaStep *step)
{
  const ClikaNode *node = step->node;
  const ClikaActivationKind activation =
      ((const ClikaConvParams *) node->params)->epilogue.activation.kind;

  return step->takes_rows && !clika_node_input (node, CLIKA_CONV_RESIDUAL) &&
         (activation == CLIKA_ACTIVATION_NONE || activation == CLIKA_ACTIVATION_SIGMOID);
}

void
clika_plan_check_screens (ClikaPlan *plan)
{
  guint64 scored = 0, spoilt = 0;

  /* A step that runs whole would mix the rows that nothing wrote into the others. */
  for (guint i = 0; i < plan->steps->len; i++) {
    const ClikaStep *step = clika_plan_get_step (plan, i);
    const ClikaScreenRole *role = &step->node->screen;
    const guint64 level = (guint64) 1 << role->level;

    if (role->gives_scores && gives_readable_scores (step))
      scored |= level;
    else if (role->level && !(scored & level && step->takes_rows))
      spoilt |= level;
  }
  for (guint i = 0; i < plan->steps->len; i++) {
    ClikaStep *step = clika_plan_get_step (plan, i);

    if (step->node->screen.level && !(spoilt >> step->node->screen.level & 1)) {
      step->screen = step->node->screen;
      if (!step->screen.gives_scores)
        step->row_granule = 0;
      plan->n_levels = MAX (plan->n_levels, step->screen.level);
    }
  }
}

gsize
clika_screen_get_scratch_size (const ClikaExecution *execution, guint step)
{
  const ClikaPlan *plan = execution->plan;
  const ClikaCall *call = &execution->calls[step];
  gsize largest = 0;

  for (gint64 count = 1; count <= call->outputs[0].shape[CLIKA_ROW_AXIS]; count++) {
    const gint64 first = (call->outputs[0].shape[CLIKA_ROW_AXIS] - count) / 2;
    const gsize size = clika_band_get_scratch_size (clika_plan_get_step (plan, step), call,
                                                    (ClikaRowRange){first, first + count},
                                                    (int) plan->context->threads);
    largest = MAX (largest, size);
  }
  return largest;
}

/* The least score of @image that the caller reads, or 0. */
static float
get_threshold (const ClikaPlan *plan, const ClikaRun *run, gint64 image)
{
  const ClikaFrameInterest *interest = &clika_run_get_samplings (plan, run)[image].interest;
  const ClikaScoreRange *asked = &interest->scores, *own = &plan->scores;

  return interest->output && g_str_equal (interest->output, plan->output_names[0]) &&
                 asked->axis == own->axis && asked->first == own->first &&
                 asked->count == own->count
             ? interest->threshold * SLACK
             : 0;
}

static gboolean
has_passing_score (const ClikaView *row, float least)
{
  gint32 any = 0;

  for (gint64 x = 0; x < row->shape[3]; x++) {
    const float *scores = (const float *) row->data + x * row->strides[3];

    for (gint64 channel = 0; channel < row->shape[1]; channel++)
      any |= -!(scores[channel] < least);
  }
  return any != 0;
}

static ClikaRowMarks *
get_marks (const ClikaExecution *execution, guint step)
{
  return &execution->marks[clika_plan_get_step (execution->plan, step)->screen.level - 1];
}

/* One set of marks serves all the images of a batch. */
void
clika_screen_mark_rows (ClikaExecution *execution, guint step, const ClikaRun *run)
{
  const ClikaPlan *plan = execution->plan;
  const ClikaCall *call = &execution->calls[step];
  const ClikaView *map = &call->outputs[0];
  const gboolean are_logits =
      ((const ClikaConvParams *) call->params)->epilogue.activation.kind == CLIKA_ACTIVATION_NONE;
  ClikaRowMarks *marks = get_marks (execution, step);

  *marks = (ClikaRowMarks){
      .in_use = map->shape[CLIKA_ROW_AXIS] <= CLIKA_MOST_MARKED_ROWS &&
                map->shape[0] == clika_tensor_get_shape (run->inputs[plan->picture_slot])[0]};
  for (gint64 image = 0; marks->in_use && image < map->shape[0]; image++) {
    const float threshold = get_threshold (plan, run, image);
    const float least = are_logits ? logf (threshold / (1 - threshold)) : threshold;

    marks->in_use = threshold > 0;
    for (gint64 y = 0; marks->in_use && y < map->shape[CLIKA_ROW_AXIS]; y++) {
      ClikaView row = *map;

      clika_view_take_rows (&row, image, (ClikaRowRange){y, y + 1}, 0);
      marks->rows[y] = marks->rows[y] || has_passing_score (&row, least);
    }
  }
}

/* The next band from row @from on. It is empty, and at the end, if there is none. */
static ClikaRowRange
find_band (const ClikaRowMarks *marks, gint64 from, gint64 height, gint64 margin)
{
  ClikaRowRange band = {height, height};

  for (gint64 y = from; y < height && y - margin < band.end + LEAST_GAP; y++)
    if (marks->rows[y])
      band = (ClikaRowRange){MIN (band.first, MAX (y - margin, 0)), MIN (y + 1 + margin, height)};
  return band;
}

static void
clear_rows (ClikaView map, gint64 image, ClikaRowRange rows)
{
  clika_view_take_rows (&map, image, rows, 0);
  for (gint64 y = 0; y < map.shape[CLIKA_ROW_AXIS]; y++)
    for (gint64 x = 0; x < map.shape[3]; x++)
      memset ((float *) map.data + y * map.strides[CLIKA_ROW_AXIS] + x * map.strides[3], 0,
              map.shape[1] * sizeof (float));
}

gboolean
clika_screen_run_branch (ClikaExecution *execution, guint step, const ClikaRun *run)
{
  const ClikaStep *layer = clika_plan_get_step (execution->plan, step);
  const ClikaRowMarks *marks = get_marks (execution, step);
  const ClikaCall *call = &execution->calls[step];
  const gint64 height = call->outputs[0].shape[CLIKA_ROW_AXIS];

  for (gint64 done = 0; marks->in_use && done < height;) {
    const ClikaRowRange band = find_band (marks, done, height, layer->screen.margin);

    for (gint64 image = 0; image < call->outputs[0].shape[0]; image++) {
      if (layer->screen.margin == 0)
        clear_rows (call->outputs[0], image, (ClikaRowRange){done, band.first});
      if (band.first < band.end)
        clika_band_run (layer, call, image, band, run->team);
    }
    done = band.end;
  }
  return marks->in_use;
}

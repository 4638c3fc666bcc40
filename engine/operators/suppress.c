#include <math.h>

#include "engine/operators/heap.h"
#include "engine/operators/plain.h"
#include "engine/operators/rule.h"
#include "engine/operators/suppress.h"

enum {
  BOXES,
  SCORES,
  MOST_KEPT,
  OVERLAP_THRESHOLD,
  SCORE_THRESHOLD,
};

typedef struct {
  gboolean by_centre;
  ClikaDim most_kept; /* of one class in one image */
} Params;

static gboolean
infer (ClikaNode *node, GError **error)
{
  Params *params = node->params;
  const ClikaValue *scores = node->inputs[SCORES];
  const ClikaDim *sizes = scores->shape.dims;

  if (!clika_rule_check_rank (scores, 3, 3, error) ||
      !clika_rule_check_like (scores, CLIKA_TYPE_FLOAT32, &scores->shape, error) ||
      !clika_rule_check_like (node->inputs[BOXES], CLIKA_TYPE_FLOAT32,
                              &(ClikaShape){3, {sizes[0], sizes[2], clika_dim (4)}}, error) ||
      !clika_rule_input_dim (node, MOST_KEPT, &params->most_kept, error) ||
      !clika_rule_check_single (node, OVERLAP_THRESHOLD, CLIKA_FLOATS, error) ||
      !clika_rule_check_single (node, SCORE_THRESHOLD, CLIKA_FLOATS, error))
    return FALSE;
  params->by_centre = clika_attribute_int (node, "center_point_box", 0) != 0;
  params->most_kept = clika_dim_min (clika_dim_max (params->most_kept, clika_dim (0)), sizes[2]);

  ClikaDim bound = clika_dim_mul (clika_shape_product (&scores->shape, 0, 2), params->most_kept);
  clika_rule_set_bounded_output (node, 0, CLIKA_TYPE_INT64,
                                 &(ClikaShape){2, {bound, clika_dim (3)}}, 0);
  return TRUE;
}

static void
read_box (const Params *params, const float *given, float *box)
{
  for (int i = 0; i < 2; i++) {
    float a = given[i], b = given[i + 2];

    box[CLIKA_BOX_TOP + i] = params->by_centre ? a - b / 2 : MIN (a, b);
    box[CLIKA_BOX_BOTTOM + i] = params->by_centre ? a + b / 2 : MAX (a, b);
  }
  box[CLIKA_BOX_AREA] =
      (box[CLIKA_BOX_BOTTOM] - box[CLIKA_BOX_TOP]) * (box[CLIKA_BOX_RIGHT] - box[CLIKA_BOX_LEFT]);
}

static gboolean
scores_higher (gconstpointer context, gint64 a, gint64 b)
{
  const float *scores = context;

  return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
}

/* A slot for each candidate, and then the boxes kept. */
gsize
clika_suppress_get_scratch_size (const ClikaCall *call)
{
  return call->inputs[SCORES].shape[2] * (sizeof (gint64) + CLIKA_BOX_FIELDS * sizeof (float));
}

static float
get_threshold (const ClikaCall *call, guint index, float fallback)
{
  return clika_call_input (call, index) ? (float) clika_get_float (&call->inputs[index], 0)
                                        : fallback;
}

/* Writes a row of @results for each box that it keeps, and returns their number. */
static gint64
suppress_class (const ClikaCall *call, ClikaOverlapFunc overlaps, gint64 item, gint64 label,
                gint64 (*results)[3])
{
  const Params *params = call->params;
  const ClikaView *all_scores = &call->inputs[SCORES];
  gint64 count = all_scores->shape[2], n_kept = 0;
  gint64 most_kept = clika_dim_evaluate (params->most_kept, call->dim_values);
  const float *scores =
      (const float *) all_scores->data + (item * all_scores->shape[1] + label) * count;
  const float *boxes = (const float *) call->inputs[BOXES].data + item * count * 4;
  float least_score = get_threshold (call, SCORE_THRESHOLD, -INFINITY);
  float most_overlap = get_threshold (call, OVERLAP_THRESHOLD, 0);
  ClikaHeap candidates = {call->scratch, 0, scores_higher, scores};
  float *kept = (float *) (candidates.slots + count);

  for (gint64 i = 0; i < count; i++)
    if (scores[i] > least_score)
      candidates.slots[candidates.size++] = i;
  clika_heap_build (&candidates);
  while (candidates.size > 0 && n_kept < most_kept) {
    gint64 best = clika_heap_pop (&candidates);
    float box[CLIKA_BOX_FIELDS];

    read_box (params, boxes + best * 4, box);
    if (overlaps (box, kept, count, n_kept, most_overlap))
      continue;
    for (gint64 field = 0; field < CLIKA_BOX_FIELDS; field++)
      kept[field * count + n_kept] = box[field];
    memcpy (results[n_kept++], (gint64[]){item, label, best}, sizeof *results);
  }
  return n_kept;
}

gboolean
clika_suppress_run (const ClikaCall *call, ClikaOverlapFunc overlaps)
{
  gint64 (*results)[3] = call->outputs->data, n_results = 0;

  for (gint64 item = 0; item < call->inputs[SCORES].shape[0] && call->outputs->shape[0] > 0; item++)
    for (gint64 label = 0; label < call->inputs[SCORES].shape[1]; label++)
      n_results += suppress_class (call, overlaps, item, label, results + n_results);
  clika_call_report_size (call, n_results);
  return TRUE;
}

static bool
overlaps_any (const float *box, const float *others, ptrdiff_t stride, ptrdiff_t count,
              float threshold)
{
  for (const float *other = others; other < others + count; other++) {
    float shared = 1;

    for (int i = 0; i < 2; i++)
      shared *= fmaxf (fminf (box[CLIKA_BOX_BOTTOM + i], other[(CLIKA_BOX_BOTTOM + i) * stride]) -
                           fmaxf (box[CLIKA_BOX_TOP + i], other[(CLIKA_BOX_TOP + i) * stride]),
                       0);
    if (shared / (box[CLIKA_BOX_AREA] + other[CLIKA_BOX_AREA * stride] - shared) > threshold)
      return true;
  }
  return false;
}

static gboolean
run (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  return clika_suppress_run (call, overlaps_any);
}

const ClikaOperator clika_suppress_operators[] = {
    {CLIKA_SCHEMA ("NonMaxSuppression", 2, 5, 1), .tags = CLIKA_OPERATOR_DATA_SIZED,
     .shape_inputs = 1 << MOST_KEPT, .params_size = sizeof (Params), .infer = infer,
     .reference = run, .scratch_size = clika_suppress_get_scratch_size},
    {0},
};

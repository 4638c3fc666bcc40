/* Recognises attention as exporters spell it: a product, scaled and masked, whose softmax weighs
 * the rows of a second product. The scale may be on either operand, the batch axes may be regrouped
 * on the way, and either product may be the transposed one. */
#include "engine/operators/attention.h"

#include <math.h>
#include <string.h>

#include "engine/operators/reduce.h"
#include "engine/operators/softmax.h"
#include "engine/operators/transpose.h"
#include "engine/passes/rewrite.h"

#define MAX_STEPS 24
#define MAX_MASKS 4
/* A score that is replaced by this or less gets no weight. */
#define HIDING_FILL (-1e4F)
/* Adding this or less replaces a score, whatever it was. */
#define SWALLOWING_ADDEND (-1e30F)
/* Adding this or more leaves a score far above any fill. */
#define LEAST_BIAS (-1e3F)

typedef struct {
  const ClikaNode *node; /* an Add or a Where */
  guint scores_side;
  float fill;      /* 0 for an Add */
  gboolean zeroes; /* the weights that it hides are set to zero after the softmax too */
} Mask;

typedef struct {
  ClikaValue *value; /* how far the scores have been traced back */
  gboolean flipped;  /* whether that has a row for each key */
  gboolean is_guarded, is_scaled;
  float scale;
  guint n_steps, n_masks;
  Mask masks[MAX_MASKS]; /* the last that is applied comes first */
} Trace;

static gboolean
is_flip (const ClikaNode *node)
{
  if (!clika_node_is (node, "Transpose"))
    return FALSE;

  guint rank = node->outputs[0]->shape.rank;
  for (guint axis = 0; axis < rank; axis++)
    if (((const ClikaTransposeParams *) node->params)->source[axis] !=
        (axis + 2 < rank ? axis : 2 * rank - 3 - axis))
      return FALSE;
  return rank >= 2;
}

/* The same matrices as in @value, from before the reshapes that regrouped them; or NULL. */
static ClikaValue *
match_regrouping (const ClikaValue *value)
{
  const ClikaShape *to = &value->shape;

  for (guint step = 0; step < MAX_STEPS && to->rank >= 2 && value->producer &&
                       (value->producer->op->tags & CLIKA_OPERATOR_RESHAPES);
       step++) {
    ClikaValue *source = value->producer->inputs[0];
    const ClikaShape *from = &source->shape;

    if (from->rank >= 2 && clika_dim_equal (from->dims[from->rank - 1], to->dims[to->rank - 1]) &&
        clika_dim_equal (from->dims[from->rank - 2], to->dims[to->rank - 2]))
      return source;
    if (!clika_value_sole_user (source))
      break;
    value = source;
  }
  return NULL;
}

/* Steps back over what only shows the same matrices another way. */
static gboolean
step_over_view (ClikaValue **value, gboolean *flipped)
{
  gboolean flips = is_flip ((*value)->producer);
  ClikaValue *source = flips ? (*value)->producer->inputs[0] : match_regrouping (*value);

  if (!source)
    return FALSE;
  *flipped ^= flips;
  *value = source;
  return TRUE;
}

static gboolean
skip_private_views (Trace *trace)
{
  while (trace->n_steps++ < MAX_STEPS && clika_value_sole_user (trace->value))
    if (!step_over_view (&trace->value, &trace->flipped))
      return trace->value->producer != NULL;
  return FALSE;
}

/* The operand that @node multiplies by a constant, which @scale is then multiplied by; or NULL. */
static ClikaValue *
match_scaling (const ClikaNode *node, float *scale)
{
  ClikaValue *operand;
  float factor;

  if (clika_match_with_scalar (node, "Mul", &operand, &factor))
    factor = *scale * factor;
  else if (clika_match_with_scalar (node, "Div", &operand, &factor))
    factor = *scale / factor;
  else
    return NULL;
  if (!isnormal (factor))
    return NULL;
  *scale = factor;
  return operand;
}

/* Whether @value is used by the trace and by @other alone. */
static gboolean
is_shared_with (const ClikaValue *value, const ClikaNode *other)
{
  return other && other->inputs[0] == value && value->uses->len == 2 && !value->is_output;
}

static guint
get_key_axis (const Trace *trace)
{
  return trace->value->shape.rank - (trace->flipped ? 2 : 1);
}

/* The scores that @node takes each row's largest from, which a softmax ignores; or NULL. */
static ClikaValue *
match_shift (const Trace *trace, const ClikaNode *node)
{
  const ClikaNode *peak =
      clika_node_is (node, "Sub") ? clika_match_private (node->inputs[1], "ReduceMax") : NULL;
  const ClikaReduceParams *params = peak ? peak->params : NULL;

  return is_shared_with (node->inputs[0], peak) && params->keep_dims &&
                 params->axes == 1U << get_key_axis (trace)
             ? node->inputs[0]
             : NULL;
}

/* Whether @node masks its operand @side. If so, it fills in @mask. */
static gboolean
match_mask (const ClikaNode *node, guint side, Mask *mask)
{
  *mask = (Mask){node, .scores_side = side};
  if (clika_node_is (node, "Add") ? side > 1
                                  : !clika_node_is (node, "Where") || side == 0 ||
                                        !clika_match_scalar (node->inputs[3 - side], &mask->fill) ||
                                        !(mask->fill <= HIDING_FILL))
    return FALSE;
  return clika_keeps_shape (node, node->inputs[side]);
}

/* Traces the producer of the trace's value, which no one else uses, back to the first product. */
static gboolean
trace_scores (Trace *trace)
{
  const ClikaNode *node = trace->value ? trace->value->producer : NULL;

  if (!node || trace->n_steps++ >= MAX_STEPS)
    return FALSE;
  if (clika_node_is (node, "MatMul"))
    return node->inputs[0]->shape.rank >= 2 && node->inputs[1]->shape.rank >= 2;
  if (step_over_view (&trace->value, &trace->flipped))
    return clika_value_sole_user (trace->value) && trace_scores (trace);

  ClikaValue *scaled = match_scaling (node, &trace->scale);
  if (scaled) {
    trace->is_scaled = TRUE;
    trace->value = scaled;
    return clika_value_sole_user (scaled) && trace_scores (trace);
  }
  for (guint side = 0;
       !trace->is_scaled && !trace->flipped && trace->n_masks < MAX_MASKS && side < node->n_inputs;
       side++) {
    Trace attempt = *trace;

    attempt.value = node->inputs[side];
    if (match_mask (node, side, &attempt.masks[attempt.n_masks++]) &&
        clika_value_sole_user (attempt.value) && trace_scores (&attempt)) {
      *trace = attempt;
      return TRUE;
    }
  }
  return FALSE;
}

static gboolean
are_same_flags (const ClikaValue *a, const ClikaValue *b)
{
  return a == b ||
         (a->constant && b->constant && clika_shape_equal (&a->shape, &b->shape) &&
          memcmp (clika_tensor_get_data (a->constant), clika_tensor_get_data (b->constant),
                  clika_tensor_get_size (a->constant)) == 0);
}

/* Keras applies its mask to the weights again, which only changes a row that is all hidden. */
static gboolean
absorb_zeroing (Trace *trace, const ClikaNode *zeroing)
{
  Mask *mask = trace->masks;

  if (trace->n_masks != 1 || !clika_node_is (mask->node, "Where") || mask->scores_side != 1 ||
      !are_same_flags (mask->node->inputs[0], zeroing->inputs[0]) ||
      !clika_shape_equal (&mask->node->outputs[0]->shape, &zeroing->outputs[0]->shape))
    return FALSE;
  return mask->zeroes = trace->is_guarded = TRUE;
}

static gboolean
adds_bias (const Mask *mask)
{
  const ClikaTensor *addend = clika_node_is (mask->node, "Add")
                                  ? mask->node->inputs[1 - mask->scores_side]->constant
                                  : NULL;
  const float *elements = addend ? clika_tensor_get_data (addend) : NULL;

  for (gint64 i = 0; elements && i < clika_tensor_get_count (addend); i++)
    if (!(elements[i] >= LEAST_BIAS))
      return FALSE;
  return elements != NULL;
}

/* The kernel can only add to the scores, so a mild fill becomes one that swallows them. In a row
 * that is all hidden, that shows if another mask changes the fill or hides keys with another. */
static gboolean
can_join_masks (const Trace *trace)
{
  const Mask *end = trace->masks + trace->n_masks;

  for (const Mask *mask = trace->masks; mask < end; mask++) {
    if (mask->fill == 0 || mask->fill <= SWALLOWING_ADDEND)
      continue;
    for (const Mask *other = trace->masks; other < end; other++)
      if (other->fill != mask->fill && (other < mask || !adds_bias (other)))
        return FALSE;
  }
  return TRUE;
}

/* Traces an operand of the second product back to the first. */
static gboolean
trace_weights (Trace *trace)
{
  if (!skip_private_views (trace))
    return FALSE;

  const ClikaNode *node = trace->value->producer;
  const ClikaNode *zeroing = NULL;
  float zero;
  if (clika_node_is (node, "Where") && clika_match_scalar (node->inputs[2], &zero) && zero == 0 &&
      !trace->flipped && clika_value_sole_user (node->inputs[1]) &&
      clika_keeps_shape (node, node->inputs[1])) {
    zeroing = node;
    trace->value = node->inputs[1];
    node = trace->value->producer;
  } else if (clika_node_is (node, "Where") && clika_match_scalar (node->inputs[1], &zero) &&
             zero == 0 &&
             is_shared_with (node->inputs[2], clika_match_private (node->inputs[0], "IsNaN")) &&
             clika_keeps_shape (node, node->inputs[2])) {
    trace->is_guarded = TRUE;
    trace->value = node->inputs[2];
    node = trace->value->producer;
  }
  if (!clika_node_is (node, "Softmax") || !clika_node_is_softmax_of_one_axis (node) ||
      ((const ClikaSoftmaxParams *) node->params)->axis != get_key_axis (trace))
    return FALSE;

  trace->value = node->inputs[0];
  if (!skip_private_views (trace))
    return FALSE;

  ClikaValue *unshifted = match_shift (trace, trace->value->producer);
  if (unshifted)
    trace->value = unshifted;
  return trace_scores (trace) && can_join_masks (trace) &&
         (!zeroing || absorb_zeroing (trace, zeroing));
}

/* Takes the constant factors out of the steps that lead to @product's operand @side alone. */
static void
absorb_scales (ClikaGraph *graph, const ClikaNode *product, guint side, float *scale)
{
  const ClikaValue *value = product->inputs[side];

  for (guint step = 0;
       step < MAX_STEPS && value && clika_value_sole_user (value) && value->producer; step++) {
    ClikaNode *node = value->producer;
    ClikaValue *scaled = match_scaling (node, scale);

    if (scaled)
      clika_graph_bypass (graph, node, scaled);
    else if (!(node->op->tags & CLIKA_OPERATOR_RESHAPES) && !clika_node_is (node, "Transpose"))
      return;
    value = scaled ? scaled : node->inputs[0];
  }
}

/* The batch axes of @batch, and the matrix axes of @matrices. */
static ClikaShape
restack (ClikaShape batch, const ClikaShape *matrices)
{
  for (guint i = 1; i <= 2; i++)
    batch.dims[batch.rank - i] =
        i <= matrices->rank ? matrices->dims[matrices->rank - i] : clika_dim (1);
  return batch;
}

static ClikaShape
to_rank_four (const ClikaShape *shape)
{
  ClikaShape four = {4, {clika_dim (1), clika_dim (1)}};

  if (shape->rank > 2)
    four = (ClikaShape){
        4, {clika_shape_product (shape, 0, shape->rank - 3), shape->dims[shape->rank - 3]}};
  return restack (four, shape);
}

/* Gives @value, which broadcasts over the batch axes of @user's result, those of @heads. It is
 * taken from before any regrouping, which its strides might not allow. */
static ClikaValue *
conform (ClikaBuilder *builder, ClikaValue *value, gboolean flipped, const ClikaNode *user,
         const ClikaShape *heads)
{
  ClikaShape full = restack (user->outputs[0]->shape, &value->shape);

  if (clika_shape_equal (&value->shape, &full)) {
    for (guint step = 0; step < MAX_STEPS && step_over_view (&value, &flipped); step++)
      full = value->shape;
  } else {
    value =
        clika_build (builder, "Expand", value, clika_build_dims (builder, full.dims, full.rank));
  }

  ClikaShape four = restack (*heads, &full);
  if (!clika_shape_equal (&full, &four))
    value = clika_build_reshape (builder, value, &four);
  return flipped ? clika_build_transpose (builder, value, "0132") : value;
}

/* A mask broadcasts by itself, so it need not be spelled out for every score. */
static ClikaValue *
skip_expansion (ClikaValue *value)
{
  return clika_node_is (value->producer, "Expand") ? value->producer->inputs[0] : value;
}

/* Makes @value, of a @shape that broadcasts to the scores of @mask, broadcast to @heads. */
static ClikaValue *
conform_mask (ClikaBuilder *builder, ClikaValue *value, const ClikaShape *shape, const Mask *mask,
              const ClikaShape *heads)
{
  const ClikaShape *scores = &mask->node->outputs[0]->shape;
  ClikaShape four = to_rank_four (scores);
  if (scores->rank <= 4 && clika_shape_equal (&four, heads))
    return value;

  ClikaShape full = restack (*scores, shape);
  four = restack (*heads, shape);
  return clika_build_reshape (
      builder,
      clika_build (builder, "Expand", value, clika_build_dims (builder, full.dims, full.rank)),
      &four);
}

/* These two return what to add to the scores, given that for the @earlier masks, or NULL. */
static ClikaValue *
build_sum (ClikaBuilder *builder, const Mask *mask, ClikaValue *earlier, const ClikaShape *heads)
{
  ClikaValue *addend = skip_expansion (mask->node->inputs[1 - mask->scores_side]);
  const ClikaNode *choice = addend->producer;
  const ClikaShape *shape = &addend->shape;
  float fill;

  if (clika_node_is (choice, "Where") && clika_match_scalar (choice->inputs[1], &fill) &&
      clika_match_scalar (choice->inputs[2], &fill)) {
    ClikaValue *flags = skip_expansion (choice->inputs[0]);

    shape = &flags->shape;
    addend = clika_build (builder, "Where", flags, choice->inputs[1], choice->inputs[2]);
  }
  addend = conform_mask (builder, addend, shape, mask, heads);
  return earlier ? clika_build (builder, "Add", earlier, addend) : addend;
}

static ClikaValue *
build_choice (ClikaBuilder *builder, const Mask *mask, ClikaValue *earlier, const ClikaShape *heads)
{
  ClikaValue *flags = skip_expansion (mask->node->inputs[0]), *sides[3] = {NULL};
  const ClikaShape *shape = &flags->shape;

  sides[mask->scores_side] =
      earlier ? earlier : clika_build_scalar (builder, CLIKA_TYPE_FLOAT32, 0);
  sides[3 - mask->scores_side] = clika_build_scalar (
      builder, CLIKA_TYPE_FLOAT32, mask->zeroes ? -INFINITY : MIN (mask->fill, SWALLOWING_ADDEND));
  if (earlier)
    flags = conform_mask (builder, flags, shape, mask, heads);

  /* Alone, it is made while it is small. */
  ClikaValue *addend = clika_build (builder, "Where", flags, sides[1], sides[2]);
  return earlier ? addend : conform_mask (builder, addend, shape, mask, heads);
}

/* The shape of the scores, grouped as a mask needs them or else as the queries were at first. */
static ClikaShape
choose_heads (const Trace *trace)
{
  const ClikaNode *product = trace->value->producer;
  ClikaValue *queries = product->inputs[trace->flipped];
  ClikaShape full = restack (trace->value->shape, &queries->shape);
  gboolean flipped = FALSE;

  if (trace->n_masks > 0)
    return to_rank_four (&trace->masks[0].node->outputs[0]->shape);
  if (clika_shape_equal (&queries->shape, &full))
    for (guint step = 0; step < MAX_STEPS && step_over_view (&queries, &flipped); step++)
      full = queries->shape;
  return to_rank_four (&full);
}

static gboolean
fuse (ClikaGraph *graph, ClikaNode *node, guint weights_side, Trace *trace, GError **error)
{
  const ClikaNode *product = trace->value->producer;
  ClikaAttentionSpec spec = CLIKA_ATTENTION_SPEC_INIT;
  ClikaValue **mask = &spec.inputs[CLIKA_ATTENTION_MASK];

  for (guint side = 0; side < 2; side++)
    absorb_scales (graph, product, side, &trace->scale);

  ClikaBuilder builder = clika_builder_start (graph, node);
  ClikaShape heads = choose_heads (trace);
  spec.params.scale = trace->scale;
  spec.params.zero_when_blind = trace->is_guarded;
  for (guint side = 0; side < 2; side++)
    spec.inputs[side == (guint) trace->flipped ? CLIKA_ATTENTION_QUERIES : CLIKA_ATTENTION_KEYS] =
        conform (&builder, product->inputs[side], side == 1, product, &heads);
  spec.inputs[CLIKA_ATTENTION_VALUES] =
      conform (&builder, node->inputs[1 - weights_side], weights_side == 1, node, &heads);
  for (guint i = trace->n_masks; i-- > 0;)
    *mask = (clika_node_is (trace->masks[i].node, "Add") ? build_sum : build_choice) (
        &builder, &trace->masks[i], *mask, &heads);

  ClikaValue *result = clika_build_attention (&builder, &spec);
  if (weights_side == 1)
    result = clika_build_transpose (&builder, result, "0132");
  result = clika_build_reshape (&builder, result, &node->outputs[0]->shape);
  return clika_builder_replace (&builder, result, error);
}

gboolean
clika_rewrite_attention (ClikaGraph *graph, ClikaNode *node, GError **error)
{
  if (!clika_node_is (node, "MatMul") || !clika_node_takes_floats (node) ||
      node->inputs[0]->shape.rank < 2 || node->inputs[1]->shape.rank < 2)
    return TRUE;

  for (guint side = 0; side < 2; side++) {
    Trace trace = {.value = node->inputs[side], .flipped = side == 1, .scale = 1};
    ClikaShape full = restack (node->outputs[0]->shape, &trace.value->shape);

    if (trace_weights (&trace) && clika_shape_equal (&node->inputs[side]->shape, &full) &&
        clika_value_has_elements (trace.value) && clika_value_has_elements (node->outputs[0]))
      return fuse (graph, node, side, &trace, error);
  }
  return TRUE;
}

/* RotaryEmbedding, and the rotation that it shares with GroupQueryAttention. */
#include "engine/operators/attention.h"

/* One row of @table for each token, shaped to broadcast over the heads. */
static ClikaValue *
look_up_angles (ClikaBuilder *builder, ClikaValue *table, const ClikaRotation *rotation)
{
  if (rotation->positions)
    table = clika_build (builder, "Gather", table, rotation->positions);
  table = clika_build_slice (builder, table, -1, clika_dim (0), rotation->half);
  return clika_build_unsqueeze (builder, table, 1);
}

/* The first or the second elements of the pairs. */
static ClikaValue *
take_side (ClikaBuilder *builder, ClikaValue *value, const ClikaRotation *rotation, int side)
{
  ClikaDim start = rotation->interleaved || !side ? clika_dim (side) : rotation->half;
  ClikaDim end = rotation->interleaved || side ? clika_dim_add (rotation->half, rotation->half)
                                               : rotation->half;
  ClikaValue *part = clika_build_slice (builder, value, -1, start, end);

  if (rotation->interleaved)
    clika_node_set_input (part->producer, 4, clika_build_dims (builder, &(ClikaDim){2, NULL}, 1));
  return part;
}

ClikaValue *
clika_build_rotation (ClikaBuilder *builder, ClikaValue *value, const ClikaRotation *rotation)
{
  ClikaValue *cosines = look_up_angles (builder, rotation->cosines, rotation);
  ClikaValue *sines = look_up_angles (builder, rotation->sines, rotation);
  ClikaValue *x = take_side (builder, value, rotation, 0),
             *y = take_side (builder, value, rotation, 1);
  ClikaValue *sides[] = {
      clika_build (builder, "Sub", clika_build (builder, "Mul", x, cosines),
                   clika_build (builder, "Mul", y, sines)),
      clika_build (builder, "Add", clika_build (builder, "Mul", x, sines),
                   clika_build (builder, "Mul", y, cosines)),
  };

  for (guint i = 0; rotation->interleaved && i < G_N_ELEMENTS (sides); i++)
    sides[i] = clika_build_unsqueeze (builder, sides[i], -1);

  ClikaValue *turned = clika_build_concat (builder, sides[0], sides[1], -1);
  ClikaValue *rest = clika_build_slice (
      builder, value, -1, clika_dim_add (rotation->half, rotation->half), clika_dim (G_MAXINT64));
  return clika_build_concat (
      builder, clika_build_reshape_last (builder, turned, 3, (gint64[]){-1}, 1), rest, -1);
}

/* Rotates input 0 into output 0. Of rank 3, it has @heads side by side. */
static gboolean
rotate (ClikaBuilder *builder, ClikaNode *node, ClikaRotation rotation, ClikaDim depth,
        GError **error)
{
  ClikaValue *input = node->inputs[0];
  gint64 n_turned = clika_attribute_int (node, "rotary_embedding_dim", 0);
  gboolean is_joined = input->shape.rank == 3;
  gint64 size = clika_dim_fix (depth);

  if (size < 1 || n_turned < 0 || n_turned > size)
    return CLIKA_FAIL (error, INVALID_MODEL,
                       "it cannot rotate %" G_GINT64_FORMAT
                       " elements of heads that have %" G_GINT64_FORMAT,
                       n_turned, size);
  rotation.half = clika_dim ((n_turned > 0 ? n_turned : size) / 2);
  rotation.interleaved = clika_attribute_int (node, "interleaved", 0) != 0;
  if (!clika_rule_check_rotation (&rotation, error))
    return FALSE;

  if (is_joined)
    input = clika_build_split_heads (builder, input, clika_dim_fix (input->shape.dims[2]) / size);
  input = clika_build_rotation (builder, input, &rotation);
  clika_build_output (builder, 0, is_joined ? clika_build_join_heads (builder, input) : input);
  return TRUE;
}

gboolean
clika_rule_check_rotation (const ClikaRotation *rotation, GError **error)
{
  guint rank = rotation->positions ? 2 : 3;
  const ClikaShape *table = &rotation->cosines->shape;

  if (!clika_rule_check_rank (rotation->cosines, rank, rank, error) ||
      !clika_rule_check_shape (rotation->sines, table, error))
    return FALSE;
  return !clika_dim_less (table->dims[rank - 1], rotation->half) ||
         CLIKA_FAIL (error, SHAPE_MISMATCH,
                     "it has %" G_GINT64_FORMAT " angles for %" G_GINT64_FORMAT
                     " pairs of elements",
                     table->dims[rank - 1].hint, rotation->half.hint);
}

/* The size of a head of input 0. */
static gboolean
find_depth (ClikaNode *node, ClikaDim *depth, GError **error)
{
  const ClikaShape *shape = &node->inputs[0]->shape;
  gint64 heads = 1;

  if (!clika_rule_check_rank (node->inputs[0], 3, 4, error) ||
      (shape->rank == 3 && !clika_rule_heads (node, "num_heads", &heads, error)))
    return FALSE;
  *depth = clika_dim_floor_div (shape->dims[shape->rank - 1], clika_dim (heads));
  return TRUE;
}

static gboolean
expand_rotary (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  ClikaRotation rotation = {node->inputs[1], node->inputs[2],
                            .positions = clika_node_input (node, 3)};
  ClikaDim depth;

  return (!rotation.positions || clika_rule_check_rank (rotation.positions, 2, 2, error)) &&
         find_depth (node, &depth, error) && rotate (builder, node, rotation, depth, error);
}

static gboolean
expand_runtime_rotary (ClikaBuilder *builder, ClikaNode *node, GError **error)
{
  const ClikaShape *input = &node->inputs[0]->shape;
  ClikaRotation rotation = {node->inputs[2], node->inputs[3], .positions = node->inputs[1]};
  ClikaDim depth;

  if (!clika_rule_check_rank (node->inputs[0], 3, 4, error) ||
      !clika_rule_check_rank (rotation.cosines, 2, 2, error) ||
      !clika_rule_check_rank (rotation.positions, 0, 2, error))
    return FALSE;
  if (clika_attribute_int (node, "is_packed_batching", 0) != 0)
    return CLIKA_FAIL (error, UNSUPPORTED, "is_packed_batching is not supported");
  if (rotation.positions->shape.rank < 2)
    rotation.positions =
        clika_build_positions (builder, rotation.positions, input->dims[input->rank - 2]);

  if (input->rank == 3 && clika_attribute_int (node, "rotary_embedding_dim", 0) == 0)
    depth = clika_dim_mul (rotation.cosines->shape.dims[1], clika_dim (2));
  else if (!find_depth (node, &depth, error))
    return FALSE;
  return rotate (builder, node, rotation, depth, error);
}

ClikaValue *
clika_build_positions (ClikaBuilder *builder, ClikaValue *firsts, ClikaDim count)
{
  ClikaValue *steps =
      clika_build (builder, "Range", clika_build_dim (builder, clika_dim (0)),
                   clika_build_dim (builder, count), clika_build_dim (builder, clika_dim (1)));

  if (!firsts)
    return clika_build_unsqueeze (builder, steps, 0);
  return clika_build (builder, "Add",
                      clika_build_reshape_last (builder, firsts, 0, (gint64[]){-1, 1}, 2), steps);
}

const ClikaOperator clika_rotary_operators[] = {
    {CLIKA_SCHEMA ("RotaryEmbedding", 3, 4, 1), .expand = expand_rotary},
    {CLIKA_SCHEMA ("com.microsoft.RotaryEmbedding", 4, 4, 1), .expand = expand_runtime_rotary},
    {0},
};

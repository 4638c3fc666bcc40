/* The families of operators, with their headings in the manual. Each table ends with a zeroed
 * entry. */
#include "engine/operators/registered.h"

#define FAMILIES(X)                                      \
  X (convolution, "Convolution and matrices")            \
  X (matrix, "Convolution and matrices")                 \
  X (einsum, "Convolution and matrices")                 \
  X (square, "Convolution and matrices")                 \
  X (recurrent, "Recurrent layers and attention")        \
  X (linear_attention, "Recurrent layers and attention") \
  X (attention, "Recurrent layers and attention")        \
  X (head, "Recurrent layers and attention")             \
  X (multi_head, "Recurrent layers and attention")       \
  X (flex_attention, "Recurrent layers and attention")   \
  X (rotary, "Recurrent layers and attention")           \
  X (skip_norm, "Normalisation")                         \
  X (normalization, "Normalisation")                     \
  X (softmax, "Normalisation")                           \
  X (pooling, "Pooling")                                 \
  X (activation, "Activations")                          \
  X (arithmetic, "Arithmetic")                           \
  X (unary, "Functions")                                 \
  X (formula, "Functions")                               \
  X (compare, "Comparison and choice")                   \
  X (reduce, "Reduction and ranking")                    \
  X (ranking, "Reduction and ranking")                   \
  X (cumulative, "Reduction and ranking")                \
  X (loss, "Reduction and ranking")                      \
  X (suppress, "Reduction and ranking")                  \
  X (resize, "Resampling")                               \
  X (pad, "Resampling")                                  \
  X (sample, "Resampling")                               \
  X (region, "Resampling")                               \
  X (frame, "Resampling")                                \
  X (deform, "Resampling")                               \
  X (spectrum, "Signals")                                \
  X (filter, "Signals")                                  \
  X (reshape, "Layout")                                  \
  X (transpose, "Layout")                                \
  X (slice, "Layout")                                    \
  X (join, "Layout")                                     \
  X (gather, "Indexing")                                 \
  X (scatter, "Indexing")                                \
  X (arrange, "Indexing")                                \
  X (select, "Indexing")                                 \
  X (cast, "Types, shapes and constants")                \
  X (generate, "Types, shapes and constants")            \
  X (random, "Random numbers")                           \
  X (branch, "Control flow")                             \
  X (loop, "Control flow")                               \
  X (scan, "Control flow")                               \
  X (sequence, "Sequences and optionals")                \
  X (optional, "Sequences and optionals")                \
  X (nonzero, "Sizes that depend on data")               \
  X (quantise, "Quantised")                              \
  X (quantised, "Quantised")                             \
  X (packing, "Quantised")                               \
  X (int8, "Quantised")                                  \
  X (composite, "Compositions of others")                \
  X (fused, "Fused by ONNX Runtime")                     \
  X (retired, "Retired")

#define DECLARE(family, heading) extern const ClikaOperator clika_##family##_operators[];
FAMILIES (DECLARE)

#define LIST(family, heading) {heading, clika_##family##_operators},
const ClikaOperatorFamily clika_operator_families[] = {FAMILIES (LIST){0}};

/* By name: today's forms, and those with a last_opset. */
static GHashTable *current, *former;

static gpointer
index_operators (gpointer unused G_GNUC_UNUSED)
{
  current = g_hash_table_new (g_str_hash, g_str_equal);
  former = g_hash_table_new (g_str_hash, g_str_equal);
  for (const ClikaOperatorFamily *family = clika_operator_families; family->heading; family++)
    for (const ClikaOperator *op = family->operators; op->name; op++)
      g_hash_table_insert (op->last_opset ? former : current, (gpointer) op->name, (gpointer) op);
  return NULL;
}

const ClikaOperator *
clika_operator_find_version (const char *name, int opset)
{
  static GOnce indexed = G_ONCE_INIT;

  g_once (&indexed, index_operators, NULL);

  const ClikaOperator *old = g_hash_table_lookup (former, name);
  const ClikaOperator *op =
      old && opset <= old->last_opset ? old : g_hash_table_lookup (current, name);
  return op ? op : clika_registered_find (name);
}

const ClikaOperator *
clika_operator_find (const char *name)
{
  return clika_operator_find_version (name, CLIKA_NEWEST_OPSET);
}

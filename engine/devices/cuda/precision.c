/* Chooses the values that are kept in half precision: those on their way to a wide product, which
 * would round them anyway. What only leads to the outputs, as box decoding does, stays float32. */
#include "engine/devices/cuda/cuda.h"
#include "engine/graph/layout.h"
#include "engine/operators/attention.h"
#include "engine/operators/formula.h"
#include "engine/operators/match.h"
#include "engine/operators/operator.h"

typedef enum {
  LEADS_TO_PRODUCT = 1 << 0,
  READ_BY_PRODUCT = 1 << 1,
  READ_BY_HOST = 1 << 2,
} Fate;

static gboolean
is_sensitive_term (const ClikaTerm *term)
{
  if (term->kind == CLIKA_TERM_ACTIVATION)
    return term->activation.kind == CLIKA_ACTIVATION_EXP ||
           term->activation.kind == CLIKA_ACTIVATION_SQRT;
  if (term->kind != CLIKA_TERM_BINARY)
    return term->kind == CLIKA_TERM_CHOOSE || term->kind == CLIKA_TERM_RECIPROCAL;
  return term->binary == CLIKA_BINARY_SUBTRACT || term->binary == CLIKA_BINARY_DIVIDE ||
         term->binary == CLIKA_BINARY_POWER || term->operands[0] == term->operands[1];
}

/* A normalisation that is spelled out passes through squares and differences that do not fit, and
 * a mask chooses a number that does not. */
static gboolean
is_sensitive (const ClikaNode *node)
{
  ClikaFormula formula;

  if (!clika_node_as_formula (node, &formula))
    return clika_node_is_reduction (node) || clika_node_is (node, "CumSum");
  for (int i = 0; i < formula.n_terms; i++)
    if (is_sensitive_term (&formula.terms[i]))
      return TRUE;
  return node->n_inputs == 2 && node->inputs[0] == node->inputs[1];
}

static gboolean
is_wide (const ClikaNode *node)
{
  return clika_cuda_is_wide_product (node) || clika_cuda_is_wide_attention (node);
}

/* Masks, scores that may have one added, and coordinates need their range or their digits, wherever
 * they lead. */
static gboolean
needs_float32 (const ClikaNode *node, guint index)
{
  return (clika_node_is (node, "clika.Attention") && index == CLIKA_ATTENTION_MASK) ||
         clika_node_is (node, "Softmax") || (clika_node_is (node, "GridSample") && index == 1);
}

static Fate
get_fate (GHashTable *fates, const ClikaValue *value)
{
  return GPOINTER_TO_UINT (g_hash_table_lookup (fates, value)) |
         (value->is_output ? READ_BY_HOST : 0);
}

/* What @node's inputs learn from being read by it. A view is the same memory as its input. */
static Fate
pass_back (GHashTable *fates, const ClikaNode *node)
{
  Fate fate = 0;

  for (guint i = 0; i < node->n_outputs; i++)
    fate |= node->outputs[i] ? get_fate (fates, node->outputs[i]) : 0;
  if (clika_node_is_view (node))
    return fate;
  if (node->side == CLIKA_ON_HOST)
    return READ_BY_HOST;
  if (is_wide (node))
    return LEADS_TO_PRODUCT | READ_BY_PRODUCT;
  return fate & LEADS_TO_PRODUCT;
}

static gboolean
fits_half (const ClikaNode *node, Fate fate)
{
  if (fate & READ_BY_HOST || !(fate & LEADS_TO_PRODUCT))
    return FALSE;
  if (fate & READ_BY_PRODUCT || is_wide (node))
    return TRUE;
  for (guint i = 0; i < node->n_inputs; i++)
    if (clika_node_reads (node, i) && node->inputs[i]->narrowed)
      return !is_sensitive (node);
  /* A chain that has gone to float32 stays there until a product needs it. */
  return FALSE;
}

void
clika_cuda_narrow (ClikaGraph *graph)
{
  g_autoptr (GHashTable) fates = g_hash_table_new (NULL, NULL);

  for (GList *link = graph->nodes.tail; link; link = link->prev) {
    const ClikaNode *node = link->data;
    Fate fate = pass_back (fates, node);
    for (guint i = 0; i < node->n_inputs; i++)
      if (clika_node_reads (node, i) && node->inputs[i]->type == CLIKA_TYPE_FLOAT32 &&
          !needs_float32 (node, i))
        g_hash_table_insert (fates, node->inputs[i],
                             GUINT_TO_POINTER (get_fate (fates, node->inputs[i]) | fate));
  }

  for (GList *link = graph->nodes.head; link; link = link->next) {
    const ClikaNode *node = link->data;
    for (guint i = 0; node->side == CLIKA_ON_ACCELERATOR && i < node->n_outputs; i++) {
      ClikaValue *output = node->outputs[i];
      if (output && clika_node_is_view (node))
        output->narrowed = node->inputs[0]->narrowed;
      else if (output && fits_half (node, get_fate (fates, output)))
        output->narrowed = CLIKA_TYPE_FLOAT16;
    }
  }
}

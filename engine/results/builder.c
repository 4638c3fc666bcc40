/* Adding what has no position. */
#include <math.h>
#include <string.h>

#include "engine/results/private.h"

ClikaResults *
clika_results_new_skipped (int width, int height)
{
  return clika_results_new (width, height, CLIKA_RESULTS_SKIPPED);
}

void
clika_results_add_flags (ClikaResults *results, ClikaResultsFlags flags)
{
  results->flags |= flags;
}

void
clika_results_hold_labels (ClikaResults *results, ClikaLabels *labels)
{
  if (!clika_results_has_labels (results, labels))
    g_ptr_array_add (results->labels, clika_labels_ref (labels));
}

void
clika_results_hold_labels_of (ClikaResults *results, const ClikaResults *other)
{
  ClikaLabels *labels;

  for (guint i = 0; (labels = clika_results_get_labels (other, i)); i++)
    clika_results_hold_labels (results, labels);
}

void
clika_results_hold_tensor (ClikaResults *results, ClikaTensor *tensor)
{
  g_ptr_array_add (results->held_tensors, clika_tensor_ref (tensor));
}

void
clika_results_hold (ClikaResults *results, ClikaResults *other)
{
  g_ptr_array_add (results->held_results, clika_results_ref (other));
}

void
clika_results_add_class (ClikaResults *results, const ClikaClass *category)
{
  g_array_append_vals (results->classes, category, 1);
}

void
clika_results_add_tensor (ClikaResults *results, const char *name, ClikaTensor *tensor)
{
  const ClikaNamedTensor named = {name, tensor};

  g_array_append_val (results->tensors, named);
  g_ptr_array_add (results->held_tensors, tensor);
}

void
clika_results_add_event (ClikaResults *results, const ClikaEvent *event)
{
  g_array_append_vals (results->events, event, 1);
}

void
clika_results_set_text (ClikaResults *results, const char *text)
{
  results->single.text = clika_results_duplicate (results, text, strlen (text) + 1);
}

void
clika_results_set_embedding (ClikaResults *results, const float *values, guint length)
{
  for (guint i = 0; i < length; i++)
    if (!isfinite (values[i])) {
      clika_results_add_flags (results, CLIKA_RESULTS_NON_FINITE);
      return;
    }
  results->single.embedding = clika_results_duplicate (results, values, length * sizeof *values);
  results->single.embedding_length = results->single.embedding ? length : 0;
}

void
clika_results_set_span (ClikaResults *results, ClikaSpan span)
{
  results->single.span = clika_results_duplicate (results, &span, sizeof span);
}

void
clika_results_set_segment (ClikaResults *results, const ClikaSegment *segment)
{
  results->single.segment = clika_results_duplicate (results, segment, sizeof *segment);
}

void
clika_results_set_sound (ClikaResults *results, const ClikaSound *sound)
{
  results->single.sound = clika_results_duplicate (results, sound, sizeof *sound);
}

void
clika_results_add_unplaced (ClikaResults *results, ClikaResults *other)
{
  clika_results_hold (results, other);
  results->flags |= other->flags;
  clika_results_hold_labels_of (results, other);
  g_array_append_vals (results->classes, other->classes->data, other->classes->len);
  g_array_append_vals (results->tensors, other->tensors->data, other->tensors->len);
  g_array_append_vals (results->events, other->events->data, other->events->len);

  if (other->single.text)
    results->single.text = other->single.text;
  if (other->single.embedding) {
    results->single.embedding = other->single.embedding;
    results->single.embedding_length = other->single.embedding_length;
  }
  if (other->single.span)
    results->single.span = other->single.span;
  if (other->single.segment)
    results->single.segment = other->single.segment;
  if (other->single.sound)
    results->single.sound = other->single.sound;
}

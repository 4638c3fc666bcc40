/* Det and Inverse, of stacks of square matrices. */
#include <math.h>

#include "engine/operators/plain.h"
#include "engine/operators/rule.h"

/* The variant says whether the result is the inverse. */
static gboolean
infer (ClikaNode *node, GError **error)
{
  const ClikaValue *input = node->inputs[0];
  ClikaShape shape = input->shape;

  if (!clika_rule_check_types (node, 0, 1, CLIKA_FLOATS, error) ||
      !clika_rule_check_rank (input, 2, CLIKA_MAX_RANK, error))
    return FALSE;
  shape.dims[shape.rank - 1] = shape.dims[shape.rank - 2];
  if (!clika_rule_check_shape (input, &shape, error))
    return FALSE;
  shape.rank -= *(const gboolean *) node->op->variant ? 0 : 2;
  clika_rule_set_output (node, 0, input->type, &shape);
  return TRUE;
}

/* Gauss-Jordan elimination with row pivoting, of @size rows of @width elements. It leaves the first
 * @size columns diagonal, with their zeros unwritten, and returns their determinant. */
static double
eliminate (double *matrix, gint64 size, gint64 width)
{
  const double *end = matrix + size * width;
  double product = 1;

  for (gint64 k = 0; k < size; k++) {
    double *row = matrix + k * width, *pivot = row;

    for (double *other = row; other < end; other += width)
      if (fabs (other[k]) > fabs (pivot[k]))
        pivot = other;
    if (pivot[k] == 0)
      return 0;
    product *= pivot == row ? pivot[k] : -pivot[k];
    for (gint64 i = k; i < width; i++) {
      double swapped = row[i];

      row[i] = pivot[i];
      pivot[i] = swapped;
    }
    for (double *other = matrix; other < end; other += width)
      for (gint64 i = k + 1; other != row && i < width; i++)
        other[i] -= other[k] / row[k] * row[i];
  }
  return product;
}

/* A matrix, and the identity beside it. */
static gsize
size_scratch (const ClikaCall *call)
{
  return 2 * clika_view_product (call->inputs, call->inputs->rank - 2, call->inputs->rank) *
         sizeof (double);
}

static gboolean
run (const ClikaCall *call, GError **error G_GNUC_UNUSED)
{
  const ClikaView *input = call->inputs;
  gboolean inverts = call->outputs->rank == input->rank;
  gint64 size = input->shape[input->rank - 1], width = inverts ? 2 * size : size;
  double *matrix = call->scratch;

  for (gint64 item = 0; item < clika_view_product (input, 0, input->rank - 2); item++) {
    for (gint64 y = 0; y < size; y++)
      for (gint64 x = 0; x < width; x++)
        matrix[y * width + x] =
            x < size ? clika_get_float (input, (item * size + y) * size + x) : x == size + y;

    double determinant = eliminate (matrix, size, width);
    if (!inverts)
      clika_set_float (call->outputs, item, determinant);
    for (gint64 y = 0; inverts && y < size; y++)
      for (gint64 x = 0; x < size; x++)
        clika_set_float (call->outputs, (item * size + y) * size + x,
                         matrix[y * width + size + x] / matrix[y * width + y]);
  }
  return TRUE;
}

const ClikaOperator clika_square_operators[] = {
    {CLIKA_SCHEMA ("Det", 1, 1, 1), .infer = infer, .reference = run, .scratch_size = size_scratch,
     .variant = &(const gboolean){FALSE}},
    {CLIKA_SCHEMA ("com.microsoft.Inverse", 1, 1, 1), .infer = infer, .reference = run,
     .scratch_size = size_scratch, .variant = &(const gboolean){TRUE}},
    {0},
};

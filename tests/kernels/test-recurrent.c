#include <math.h>

#include "tests/kernels/harness.h"

#define MAX_HIDDEN 70

/* Of one direction, as ONNX has them. */
typedef struct {
  const float *weights, *recurrence, *bias;
  ptrdiff_t rows;
} Weights;

static double
dot (const float *row, const double *vector, ptrdiff_t length)
{
  double sum = 0;

  for (ptrdiff_t i = 0; i < length; i++)
    sum += row[i] * vector[i];
  return sum;
}

static void
step (const ClikaRecurrent *layer, const Weights *w, const float *input, double *hidden,
      double *cell)
{
  ptrdiff_t n = layer->hidden;
  double x[4 * MAX_HIDDEN] = {0}, h[4 * MAX_HIDDEN] = {0}, reset[MAX_HIDDEN] = {0};

  for (ptrdiff_t row = 0; row < w->rows; row++) {
    x[row] = w->bias[row];
    for (ptrdiff_t i = 0; i < layer->inputs; i++)
      x[row] += w->weights[row * layer->inputs + i] * input[i * layer->input_stride];
    h[row] = w->bias[w->rows + row] + dot (w->recurrence + row * n, hidden, n);
  }
#define GATE(number) test_activate (x[n * (number) + i] + h[n * (number) + i], layer->gate)
  for (ptrdiff_t i = 0; i < n; i++)
    reset[i] = GATE (1) * hidden[i];
  for (ptrdiff_t i = 0, last = 2 * n; i < n; i++, last++) {
    if (layer->cell == CLIKA_CELL_PLAIN) {
      hidden[i] = tanh (x[i] + h[i]);
    } else if (layer->cell == CLIKA_CELL_LSTM) {
      cell[i] = GATE (2) * cell[i] + GATE (0) * tanh (x[3 * n + i] + h[3 * n + i]);
      hidden[i] = GATE (1) * tanh (cell[i]);
    } else {
      double past = layer->cell == CLIKA_CELL_GRU
                        ? GATE (1) * h[last]
                        : w->bias[w->rows + last] + dot (w->recurrence + last * n, reset, n);

      hidden[i] = (1 - GATE (0)) * tanh (x[last] + past) + GATE (0) * hidden[i];
    }
  }
}

static ClikaVectors
new_vectors (const ClikaRecurrent *layer, ptrdiff_t steps, ptrdiff_t length)
{
  ptrdiff_t in_step = layer->directions * layer->batch * length;

  return (ClikaVectors){test_random_floats (steps * in_step), in_step, length,
                        layer->directions * length};
}

static const float *
find (ClikaVectors vectors, ptrdiff_t time, ptrdiff_t direction, ptrdiff_t item)
{
  return vectors.data + time * vectors.time_stride + direction * vectors.direction_stride +
         item * vectors.item_stride;
}

static void
check_vector (const ClikaRecurrent *layer, const float *actual, const double *expected)
{
  for (ptrdiff_t i = 0; i < layer->hidden; i++)
    test_check_close (actual[i], expected ? expected[i] : 0, 1e-4);
}

static void
check_sequence (const ClikaRecurrent *layer, const Weights *w, ptrdiff_t direction, ptrdiff_t item)
{
  ptrdiff_t length = layer->lengths[item];
  double hidden[MAX_HIDDEN] = {0}, cell[MAX_HIDDEN] = {0};

  for (ptrdiff_t i = 0; length > 0 && i < layer->hidden; i++) {
    hidden[i] = find (layer->first_hidden, 0, direction, item)[i];
    cell[i] = find (layer->first_cell, 0, direction, item)[i];
  }
  for (ptrdiff_t i = 0; i < layer->steps; i++) {
    ptrdiff_t time = i < length && (layer->starts_backwards || direction) ? length - 1 - i : i;

    if (i < length)
      step (layer, w, find (layer->input, time, 0, item), hidden, cell);
    check_vector (layer, find (layer->sequence, time, direction, item), i < length ? hidden : NULL);
  }
  check_vector (layer, find (layer->last_hidden, 0, direction, item), hidden);
  if (layer->cell == CLIKA_CELL_LSTM)
    check_vector (layer, find (layer->last_cell, 0, direction, item), cell);
}

static void
test_layer (const ClikaCpuKernels *kernels)
{
  ClikaRecurrent layer = {.cell = test_random_int (0, CLIKA_CELL_LSTM),
                          .gate = {CLIKA_ACTIVATION_SIGMOID, 0.2f, 0.5f}};

  layer.gate.kind =
      test_random_int (0, 3) ? CLIKA_ACTIVATION_SIGMOID : CLIKA_ACTIVATION_HARD_SIGMOID;
  layer.steps = test_random_int (1, 5);
  layer.directions = test_random_int (1, 2);
  layer.batch = test_random_int (1, test_random_int (0, 4) ? 7 : 60);
  layer.inputs = test_random_int (1, 20);
  layer.hidden = test_random_int (1, MAX_HIDDEN);
  layer.starts_backwards = layer.directions == 1 && test_random_int (0, 1);
  layer.input_stride = test_random_int (1, 2);
  layer.input = new_vectors (&layer, layer.steps, layer.inputs * layer.input_stride);
  layer.sequence = new_vectors (&layer, layer.steps, layer.hidden);
  layer.first_hidden = new_vectors (&layer, 1, layer.hidden);
  layer.first_cell = new_vectors (&layer, 1, layer.hidden);
  layer.last_hidden = new_vectors (&layer, 1, layer.hidden);
  layer.last_cell = new_vectors (&layer, 1, layer.hidden);
  test_describe ("cell %d, %td units, batch %td", layer.cell, layer.hidden, layer.batch);

  ptrdiff_t rows = (ptrdiff_t[]){1, 3, 3, 4}[layer.cell] * layer.hidden,
            all = layer.directions * rows;
  float *weights = test_random_floats (all * layer.inputs), *bias = test_random_floats (2 * all);
  float *recurrence = test_random_floats (all * layer.hidden);
  float *packed = test_alloc_aligned (kernels->recurrent->packed_size (&layer));
  int32_t *lengths = test_alloc (layer.batch * sizeof *lengths);

  for (ptrdiff_t i = 0; i < all * layer.hidden; i++)
    recurrence[i] /= sqrtf ((float) layer.hidden);
  for (ptrdiff_t item = 0; item < layer.batch; item++)
    lengths[item] = test_random_int (0, (int) layer.steps);
  layer.lengths = lengths;
  layer.packed = packed;
  kernels->recurrent->pack (&layer, weights, recurrence, bias, packed);
  kernels->recurrent->run (&layer, test_alloc_aligned (kernels->recurrent->scratch_size (&layer)),
                           test_team ());
  for (ptrdiff_t first = 0; first < all; first += rows)
    for (ptrdiff_t item = 0; item < layer.batch; item++)
      check_sequence (&layer,
                      &(Weights){weights + first * layer.inputs, recurrence + first * layer.hidden,
                                 bias + 2 * first, rows},
                      first / rows, item);
}

int
main (void)
{
  test_run ("layer", test_layer, 60);
  return 0;
}

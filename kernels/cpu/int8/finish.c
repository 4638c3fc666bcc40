#include "kernels/cpu/int8/finish.h"

#include "kernels/cpu/convolution/epilogue.h"

void
clika_int8_prepare_columns (Columns *columns, const PackedColumns *packed, int n_vectors)
{
  const ClikaInt8Layer *layer = columns->layer;
  uint32_t zero = layer->input.zero - get_input_shift (layer);
  const ClikaConv *conv = &layer->conv;
  ptrdiff_t depth = conv->y.kernel * conv->x.kernel * (conv->input.channels / conv->groups);
  float largest_sum = UINT8_MAX * UINT8_MAX * (float) depth;
  VecInt may_overflow = {0};

  for (int v = 0; v < n_vectors; v++) {
    columns->starts[v] = -zero * packed[v].totals;
    columns->scales[v] = packed[v].scales * layer->input.scale;
    columns->biases[v] = packed[v].biases;
    may_overflow |= ~(vec_abs (columns->scales[v]) * largest_sum + vec_abs (columns->biases[v]) <
                      0x1p30f * layer->output.scale);
  }

  /* Rounding in registers is not guarded against overflow, and a depthwise layer has none to spare
   * for blending. */
  columns->is_plain = layer->result == CLIKA_INT8_BYTES && !layer->conv.residual.data &&
                      !(layer->other.data && has_one_channel_a_group (&layer->conv)) &&
                      layer->conv.epilogue.activation.kind == CLIKA_ACTIVATION_NONE &&
                      vec_sum (vec_from_int (may_overflow)) == 0;
  for (int v = 0; columns->is_plain && v < n_vectors; v++) {
    /* A bias that was an int32 joins the sum, which then rounds as QLinearConv defines. */
    VecInt whole = vec_round_to_int (columns->biases[v] / columns->scales[v]);
    VecInt is_whole = (vec_from_int (whole) * columns->scales[v] == columns->biases[v]) &
                      (vec_abs (vec_from_int (whole)) < 0x1p24f);

    columns->starts[v] += (VecSums) (whole & is_whole);
    columns->biases[v] =
        vec_select (is_whole, vec_zero (), columns->biases[v] / layer->output.scale);
    columns->scales[v] /= layer->output.scale;
  }
}

/* How many channels vector @v of a pixel has. */
VEC_INLINE int
count_lanes (const Columns *columns, ptrdiff_t v)
{
  return vec_count (columns->count - v * VEC_LANES);
}

static void
add_residuals (const Columns *columns, Vec *values, int n_vectors, const ptrdiff_t *places,
               int n_pixels)
{
  const ClikaInt8Layer *layer = columns->layer;
  ClikaQuantisation residual = layer->residual;

  for (int p = 0; p < n_pixels; p++, values += n_vectors) {
    ptrdiff_t offset = places[p] + columns->first;
    VecInt lanes[4];

    if (residual.scale == 0) {
      for (ptrdiff_t v = 0; v < n_vectors; v++)
        values[v] +=
            vec_load_part ((const float *) layer->conv.residual.data + offset + v * VEC_LANES,
                           count_lanes (columns, v));
      continue;
    }
    bytes_widen (bytes_to_blocked (bytes_load_part (
                     (const uint8_t *) layer->conv.residual.data + offset, (int) columns->count)),
                 lanes);
    VEC_UNROLL
    for (int v = 0; v < 4; v++)
      if (v < n_vectors)
        values[v] += vec_from_int (lanes[v] - residual.zero) * residual.scale;
  }
}

void
clika_int8_finish (const Columns *columns, Vec *values, int n_vectors, const Places *places,
                   ptrdiff_t first, int n_pixels)
{
  const ClikaInt8Layer *layer = columns->layer;
  const ClikaEpilogue *epilogue = &layer->conv.epilogue;
  Outlet outlet = get_outlet (columns);
  float factor = 1 / layer->output.scale;

  if (layer->conv.residual.data && epilogue->residual_first)
    add_residuals (columns, values, n_vectors, places->residual + first, n_pixels);
  if (epilogue->activation.kind != CLIKA_ACTIVATION_NONE)
    clika_activate_vectors (values, n_pixels * n_vectors, &epilogue->activation);
  if (layer->conv.residual.data && !epilogue->residual_first)
    add_residuals (columns, values, n_vectors, places->residual + first, n_pixels);

  for (ptrdiff_t p = first; p < first + n_pixels; p++, values += n_vectors) {
    VecInt lanes[4] = {0};

    if (layer->result != CLIKA_INT8_BYTES) {
      float *to = (float *) layer->conv.output.data + places->output[p] + columns->first;
      for (ptrdiff_t v = 0; v < n_vectors; v++)
        vec_store_part (to + v * VEC_LANES, values[v], count_lanes (columns, v));
      continue;
    }
    VEC_UNROLL
    for (int v = 0; v < 4; v++)
      if (v < n_vectors)
        lanes[v] = vec_round_for_bytes (values[v] * factor);
    store_bytes (&outlet, bytes_narrow_in_order (lanes, outlet.zero), places, p, 1);
  }
}

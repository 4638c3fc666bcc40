/* Choosing a quantised layer's method, and packing its weights. */
#include "kernels/cpu/int8/layer.h"

#include "kernels/cpu/cache.h"
#include "kernels/cpu/int8/maps.h"

VEC_INLINE int
get_weight (const ClikaInt8Weights *weights, ptrdiff_t offset)
{
  return weights->is_signed ? ((const int8_t *) weights->data)[offset]
                            : ((const uint8_t *) weights->data)[offset];
}

static int
get_middle (const ClikaInt8Weights *weights)
{
  return weights->is_signed ? 0 : 128;
}

/* Whether the weights less their zero points are sure to be signed bytes. */
static bool
is_symmetric (const ClikaConv *conv, const ClikaInt8Weights *weights)
{
  for (ptrdiff_t c = 0; c < conv->output.channels; c++)
    if (weights->zeros[c] != get_middle (weights))
      return false;
  return true;
}

/* As wide as can be, but so that the last panel is not left with a single vector. */
static int
choose_panel_vectors (ptrdiff_t channels)
{
  ptrdiff_t n_vectors = clika_ceil_div (channels, VEC_LANES);

  if (n_vectors <= INT8_PANEL_VECTORS)
    return (int) n_vectors;
  return INT8_PANEL_VECTORS == 4 && (n_vectors == 5 || n_vectors == 6 || n_vectors == 9)
             ? 3
             : INT8_PANEL_VECTORS;
}

static bool
get_method (const ClikaConv *conv, const ClikaInt8Weights *weights, int index,
            ClikaInt8Method *method)
{
  bool is_depthwise = has_one_channel_a_group (conv), symmetric = is_symmetric (conv, weights);
  int n_methods = has_quads () && (symmetric || !is_depthwise) ? 2 : 1;
  bool takes_quads = index + 1 < n_methods;
  static const char *const names[2][2] = {{"direct-int8-wide", "direct-int8"},
                                          {"depthwise-int8-wide", "depthwise-int8"}};

  *method = (ClikaInt8Method){
      .name = names[is_depthwise][takes_quads],
      .lane_terms = takes_quads ? 4 : 2,
      .panel_vectors = choose_panel_vectors (conv->output.channels / conv->groups),
      .sums_windows = takes_quads && !symmetric,
      .cache_size = clika_cpu_get_cache_size (),
  };
  return index < n_methods;
}

void
clika_int8_pack_column (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights,
                        const Column *column, int lane, PackedColumns *columns, VecInt *panel,
                        ptrdiff_t step)
{
  int lane_terms = layer->method.lane_terms, bits = 32 / lane_terms;
  int zero = weights->zeros[column->channel];
  int shift = lane_terms == 4 ? get_middle (weights) : zero;
  ptrdiff_t first = column->channel * weights->output_stride, run = 0, at = 0;
  uint32_t total = 0;

  for (ptrdiff_t k = 0; k < column->n_lanes; k++) {
    uint32_t word = 0;

    for (int place = 0; place < lane_terms; place++) {
      int weight = run < column->n_runs && at < column->run_length
                       ? get_weight (weights, first + run * column->run_stride + at * column->step)
                       : zero;

      total += weight - zero;
      word |= ((uint32_t) (weight - shift) & (UINT32_MAX >> (32 - bits))) << place * bits;
      if (++at == column->run_places) {
        at = 0;
        run++;
      }
    }
    memcpy ((int32_t *) &panel[k * step] + lane, &word, sizeof word);
  }
  columns->totals[lane] = total;
  columns->zeros[lane] = zero - shift;
  columns->scales[lane] = weights->scales[column->channel];
  columns->biases[lane] = weights->biases ? weights->biases[column->channel] : 0;
}

static const Int8Algorithm *
get_algorithm (const ClikaInt8Layer *layer)
{
  return has_one_channel_a_group (&layer->conv) ? &clika_int8_depthwise : &clika_int8_direct;
}

static size_t
packed_size (const ClikaInt8Layer *layer)
{
  return get_algorithm (layer)->packed_size (layer);
}

static void
pack (const ClikaInt8Layer *layer, const ClikaInt8Weights *weights, void *packed)
{
  get_algorithm (layer)->pack (layer, weights, packed);
}

static size_t
scratch_size (const ClikaInt8Layer *layer, int team_size)
{
  return get_algorithm (layer)->scratch_size (layer, team_size);
}

static void
run (const ClikaInt8Layer *layer, void *scratch, ClikaTeam *team)
{
  get_algorithm (layer)->run (layer, scratch, team);
}

const ClikaInt8Kernels CLIKA_PER_SET (clika_int8_kernels) = {
    .is_faster_in_bytes = has_quads,
    .get_method = get_method,
    .packed_size = packed_size,
    .pack = pack,
    .scratch_size = scratch_size,
    .run = run,
    .quantise = clika_int8_quantise,
    .dequantise = clika_int8_dequantise,
    .look_up = clika_int8_look_up,
    .blend = clika_int8_blend,
    .find_range = clika_int8_find_range,
    .max_pool = clika_int8_max_pool,
    .resize_nearest = clika_int8_resize_nearest,
    .average = clika_int8_average,
};

/* The family's table: picks an algorithm for a layer, and passes the other calls on to it. */
#include <math.h>

#include "kernels/cpu/cache.h"
#include "kernels/cpu/convolution/int16.h"

/* The cycles that int16 must save to be worth its error. */
#define MIN_INT16_GAIN 5000
/* The cycles that a byte of packed weights must save, since it also takes memory, time to load, and
 * bandwidth that the other cores want. */
#define CYCLES_FOR_A_BYTE 0.08

static const ClikaConvAlgorithm *const algorithms[] = {
    &clika_conv_depthwise,   &clika_conv_transposed,  &clika_conv_direct,
    &clika_conv_narrow,      &clika_conv_stem,        &clika_conv_winograd[0],
    &clika_conv_winograd[1], &clika_conv_winograd[2], &clika_conv_winograd[3],
    &clika_conv_grouped,
};

static double
estimate (const ClikaConv *conv, const ClikaConvMethod *method)
{
  ClikaConv trial = *conv;

  if (conv->is_gated && method->algorithm != &clika_conv_direct)
    return INFINITY;
  if ((conv->z.kernel > 0 || conv->is_pooled) && method->algorithm != &clika_conv_depthwise)
    return INFINITY;
  trial.method = *method;

  double cycles = method->algorithm->estimate (&trial);
  if (cycles == INFINITY)
    return cycles;
  return cycles + CYCLES_FOR_A_BYTE * (double) method->algorithm->packed_size (&trial) +
         (method->is_int16 ? MIN_INT16_GAIN : 0);
}

static ClikaConvMethod
make_method (const ClikaConv *conv, const ClikaConvAlgorithm *algorithm, bool is_int16)
{
  ptrdiff_t cache_size = clika_cpu_get_cache_size ();
  ptrdiff_t n_taps = algorithm == &clika_conv_direct ? conv->y.kernel * conv->x.kernel : 1;
  ptrdiff_t outputs = conv->output.channels / conv->groups;

  if (is_int16)
    return (ClikaConvMethod){algorithm, algorithm->int16_name, INT16_PANEL_VECTORS, cache_size,
                             true};

  int vectors = clika_panel_choose_vectors (outputs, n_taps * conv->input.channels / conv->groups,
                                            cache_size);
  return (ClikaConvMethod){algorithm, algorithm->name, vectors, cache_size, false};
}

/* The stem has an int16 form of its own, for layers that the usual one does not suit. */
static bool
can_use_int16 (const ClikaConv *conv, const ClikaConvAlgorithm *algorithm)
{
  if (algorithm == &clika_conv_stem)
    return conv->allows_int16 && cpu_is_faster_in_int16 ();
  return algorithm->int16_name && clika_int16_suits (conv);
}

static bool
get_method (const ClikaConv *conv, int index, ClikaConvMethod *method)
{
  for (size_t i = 0; i < sizeof algorithms / sizeof algorithms[0]; i++) {
    bool has_int16 = can_use_int16 (conv, algorithms[i]);

    for (int is_int16 = 0; is_int16 <= (int) has_int16; is_int16++) {
      *method = make_method (conv, algorithms[i], is_int16);
      if (estimate (conv, method) < INFINITY && index-- == 0)
        return true;
    }
  }
  return false;
}

static ClikaConvMethod
choose (const ClikaConv *conv)
{
  ClikaConvMethod best, method;

  get_method (conv, 0, &best);
  for (int i = 1; get_method (conv, i, &method); i++)
    if (estimate (conv, &method) < estimate (conv, &best))
      best = method;
  return best;
}

static size_t
packed_size (const ClikaConv *conv)
{
  return conv->method.algorithm->packed_size (conv);
}

static void
pack (const ClikaConv *conv, const ClikaConvWeights *weights, float *packed)
{
  conv->method.algorithm->pack (conv, weights, packed);
}

static size_t
scratch_size (const ClikaConv *conv, int team_size)
{
  return conv->method.algorithm->scratch_size (conv, team_size);
}

static void
run (const ClikaConv *conv, void *scratch, ClikaTeam *team)
{
  conv->method.algorithm->run (conv, scratch, team);
}

const ClikaConvKernels CLIKA_PER_SET (clika_conv_kernels) = {
    choose, get_method, packed_size, pack, scratch_size, run,
};

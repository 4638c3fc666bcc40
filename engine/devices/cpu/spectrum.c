/* DFT of float32, by KISS FFT. */
#include "engine/operators/spectrum.h"

#include <kiss_fft.h>

#include "engine/core/error.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/operators/plain.h"
#include "kernels/cpu/share.h"

/* For other factors than 2, 3 and 5, KISS FFT allocates as it runs. */
static gboolean
supports (const ClikaNode *node)
{
  const ClikaDftParams *params = node->params;

  if (node->inputs[0]->type != CLIKA_TYPE_FLOAT32)
    return FALSE;

  int length = (int) clika_dim_fix (params->length);
  return length > 1 && kiss_fft_next_fast_size (length) == length;
}

static gboolean
prepare (ClikaKernelSetup *setup, GError **error)
{
  const ClikaDftParams *params = setup->node->params;
  size_t size = 0;

  kiss_fft_alloc ((int) params->length.hint, params->inverse, NULL, &size);
  setup->prepared = g_try_malloc (size);
  return kiss_fft_alloc ((int) params->length.hint, params->inverse, setup->prepared, &size) ||
         CLIKA_FAIL (error, OUT_OF_MEMORY, "there is no memory for the transform's tables");
}

static void
transform_lanes (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const ClikaCall *call = args;
  const ClikaDftParams *params = call->params;
  ClikaLanes from = clika_dft_find_lanes (call, call->inputs);
  ClikaLanes to = clika_dft_find_lanes (call, call->outputs);
  gint64 length = params->length.hint, from_parts = call->inputs->shape[call->inputs->rank - 1];
  gint64 to_parts = call->outputs->shape[call->outputs->rank - 1];
  gboolean is_half = params->inverse && params->one_sided;
  gint64 given = MIN (from.length, is_half ? length / 2 + 1 : length);
  kiss_fft_cpx *signal = (kiss_fft_cpx *) call->scratch + 2 * length * member,
               *spectrum = signal + length;
  float scale = params->inverse ? 1 / (float) length : 1;

  for (gint64 lane = begin; lane < end; lane++) {
    const float *input =
        (const float *) call->inputs->data + clika_lane_offset (&from, lane, 0) * from_parts;
    float *output = (float *) call->outputs->data + clika_lane_offset (&to, lane, 0) * to_parts;

    memset (signal + given, 0, (length - given) * sizeof *signal);
    for (gint64 i = 0; i < given; i++, input += from.step * from_parts)
      signal[i] = (kiss_fft_cpx){input[0], from_parts == 2 ? input[1] : 0};
    for (gint64 i = length / 2 + 1; is_half && i < length; i++)
      signal[i] = (kiss_fft_cpx){signal[length - i].r, -signal[length - i].i};
    kiss_fft ((kiss_fft_cfg) call->prepared, signal, spectrum);
    for (gint64 i = 0; i < to.length; i++, output += to.step * to_parts) {
      output[to_parts - 1] = spectrum[i].i * scale;
      output[0] = spectrum[i].r * scale;
    }
  }
}

static gsize
get_scratch_size (const ClikaCall *call, int team_size)
{
  return 2 * sizeof (kiss_fft_cpx) * ((const ClikaDftParams *) call->params)->length.hint *
         team_size;
}

static gboolean
run (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  clika_share (call->team, transform_lanes, call, clika_dft_find_lanes (call, call->outputs).count,
               32 * ((const ClikaDftParams *) call->params)->length.hint);
  return TRUE;
}

const ClikaKernel clika_cpu_spectrum_kernels[] = {
    {
        .op = "DFT",
        .label = "fft",
        .supports = supports,
        .input_rule = clika_inputs_dense,
        .prepare = prepare,
        .scratch_size = get_scratch_size,
        .run = run,
    },
    {0},
};

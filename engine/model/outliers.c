#include "engine/model/outliers.h"

#include <math.h>

#include "engine/devices/context.h"

/* Times the mean magnitude. An outlier that is itself sampled raises that mean by one part in
 * N_SAMPLES, so there must be more of those. */
#define OUTLIER_RATIO 500
#define N_SAMPLES 1024

static double
sample_mean_magnitude (const float *elements, gint64 count)
{
  /* Odd, so that it does not keep to one column or channel. */
  gint64 step = MAX (count / N_SAMPLES - 1, 0) | 1, n_counted = 0;
  double sum = 0;

  for (gint64 i = 0; i < count; i += step) {
    sum += fabsf (elements[i]);
    n_counted += elements[i] != 0;
  }
  return n_counted > 0 ? sum / (double) n_counted : 1;
}

gboolean
clika_tensor_has_outlier (const ClikaTensor *tensor, const ClikaContext *context, ClikaTeam *team)
{
  if (clika_tensor_get_element_type (tensor) != CLIKA_TYPE_FLOAT32)
    return FALSE;

  const float *elements = clika_tensor_get_data (tensor);
  gint64 count = clika_tensor_get_count (tensor);
  float limit = (float) (OUTLIER_RATIO * sample_mean_magnitude (elements, count));

  return !context->cpu_kernels->rows->all_below (elements, count, limit, team);
}

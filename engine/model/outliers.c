#include "engine/model/outliers.h"

#include <math.h>

/* Times the mean magnitude. An outlier that is itself sampled raises that mean by one part in
 * N_SAMPLES, so there must be more of those. */
#define OUTLIER_RATIO 500
#define N_SAMPLES 1024
/* Several vectors of comparisons, so that none waits for the one before. */
#define N_LANES 16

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
clika_tensor_has_outlier (const ClikaTensor *tensor)
{
  if (clika_tensor_get_element_type (tensor) != CLIKA_TYPE_FLOAT32)
    return FALSE;

  const float *elements = clika_tensor_get_data (tensor);
  gint64 count = clika_tensor_get_count (tensor);
  float limit = (float) (OUTLIER_RATIO * sample_mean_magnitude (elements, count));
  int found = 0, found_in_lane[N_LANES] = {0};
  gint64 i = 0;

  for (; i + N_LANES <= count; i += N_LANES)
    for (int lane = 0; lane < N_LANES; lane++)
      found_in_lane[lane] |= !(fabsf (elements[i + lane]) < limit);
  for (int lane = 0; lane < N_LANES; lane++)
    found |= found_in_lane[lane];
  for (; i < count; i++)
    found |= !(fabsf (elements[i]) < limit);
  return found;
}

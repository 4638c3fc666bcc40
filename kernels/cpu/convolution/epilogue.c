#include "kernels/cpu/convolution/epilogue.h"

VEC_INLINE void
activate_all (Vec *values, int count, ClikaActivation activation)
{
  for (int i = 0; i < count; i++)
    values[i] = vec_activate (values[i], activation);
}

void
clika_activate_vectors (Vec *values, int count, const ClikaActivation *activation)
{
  float alpha = activation->alpha, beta = activation->beta;

  /* These are so common or so cheap that choosing the kind for each vector would cost more. */
  if (activation->kind == CLIKA_ACTIVATION_HARD_SWISH)
    activate_all (values, count, (ClikaActivation){CLIKA_ACTIVATION_HARD_SWISH, alpha, beta});
  else if (activation->kind == CLIKA_ACTIVATION_LEAKY_RELU)
    activate_all (values, count, (ClikaActivation){CLIKA_ACTIVATION_LEAKY_RELU, alpha, beta});
  else if (activation->kind == CLIKA_ACTIVATION_GELU)
    activate_all (values, count, (ClikaActivation){CLIKA_ACTIVATION_GELU, alpha, beta});
  else
    activate_all (values, count, *activation);
}

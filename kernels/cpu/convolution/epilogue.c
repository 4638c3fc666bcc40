#include "kernels/cpu/convolution/epilogue.h"

void
clika_activate_vectors (Vec *values, int count, const ClikaActivation *activation)
{
  ClikaActivation copy = *activation;

  for (int i = 0; i < count; i++)
    values[i] = vec_activate (values[i], copy);
}

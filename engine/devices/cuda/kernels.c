/* What the device can run. */
#include "engine/devices/cuda/cuda.h"
#include "engine/operators/match.h"

/* The kernels count elements in an int, with room to round up to a tile. An input may arrive as
 * float16, to be widened. */
gboolean
clika_cuda_holds (const ClikaValue *value)
{
  return clika_cuda_find_type (value->type, &(ClikaCudaType){0}) &&
         (value->type != CLIKA_TYPE_FLOAT16 || !value->producer) &&
         clika_value_has_elements (value) &&
         clika_dim_less (clika_shape_product (&value->shape, 0, value->shape.rank),
                         clika_dim (G_MAXINT32 - (1 << 20)));
}

const ClikaKernel *const clika_cuda_kernel_tables[] = {
    clika_cuda_frame_kernels,       clika_cuda_product_kernels,
    clika_cuda_attention_kernels,   clika_cuda_image_kernels,
    clika_cuda_row_kernels,         clika_cuda_index_kernels,
    clika_cuda_elementwise_kernels, NULL,
};

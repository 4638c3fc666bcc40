/* NVIDIA GPUs as devices: the glue between operators and the module built from kernels/cuda. */
#pragma once

#include "engine/devices/device.h"
#include "engine/operators/window.h"
#include "kernels/cuda/operators.h"

extern const ClikaDeviceClass clika_cuda_class;

/* The module's table. It is there once a device has been opened. */
extern const ClikaCudaKernels *clika_cuda;

/* ClikaDeviceClass.kernels, and its table for each family. */
extern const ClikaKernel *const clika_cuda_kernel_tables[];
extern const ClikaKernel clika_cuda_attention_kernels[];
extern const ClikaKernel clika_cuda_frame_kernels[], clika_cuda_frame_transfer;
extern const ClikaKernel clika_cuda_elementwise_kernels[];
extern const ClikaKernel clika_cuda_image_kernels[];
extern const ClikaKernel clika_cuda_index_kernels[];
extern const ClikaKernel clika_cuda_product_kernels[];
extern const ClikaKernel clika_cuda_row_kernels[];

#define CLIKA_CUDA_ANY_STRIDES .input_rule = clika_inputs_any, .output_rule = CLIKA_LAYOUT_ANY

/* Whether the node, which has a CUDA kernel, is a convolution or matrix product, or an attention,
 * that is worth half precision. */
gboolean clika_cuda_is_wide_product (const ClikaNode *node);
gboolean clika_cuda_is_wide_attention (const ClikaNode *node);

/* ClikaAccelerator.holds and narrow. */
gboolean clika_cuda_holds (const ClikaValue *value);
void clika_cuda_narrow (ClikaGraph *graph);

gboolean clika_cuda_find_type (ClikaType type, ClikaCudaType *found);

/* Operands as the module wants them. @view may be NULL for one that is absent. */
ClikaCudaImage clika_cuda_image (const ClikaView *view);
ClikaCudaOperand clika_cuda_operand (const ClikaView *view);
/* For views of one shape. The second first simplifies them, in place. */
ClikaCudaLoops clika_cuda_loops (const ClikaView *views, guint n_views);
ClikaCudaLoops clika_cuda_simplest_loops (ClikaView *views, guint n_views);
ClikaCudaWindow clika_cuda_window (const ClikaWindow *window, const gint64 *dim_values);

/* Whether all arithmetic on the window's positions stays within an int. */
gboolean clika_cuda_takes_window (const ClikaWindow *window, const ClikaValue *input);

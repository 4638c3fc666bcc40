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
extern const ClikaKernel clika_cuda_frame_kernels[];
extern const ClikaKernel clika_cuda_elementwise_kernels[];
extern const ClikaKernel clika_cuda_image_kernels[];
extern const ClikaKernel clika_cuda_product_kernels[];
extern const ClikaKernel clika_cuda_row_kernels[];

/* Whether the node, which has a CUDA kernel, is a convolution or matrix product that is large
 * enough to be worth half precision. */
gboolean clika_cuda_is_wide_product (const ClikaNode *node);

/* ClikaAccelerator.holds and narrow. */
gboolean clika_cuda_holds (const ClikaValue *value);
void clika_cuda_narrow (ClikaGraph *graph);

/* Operands as the module wants them. @view may be NULL for an image that is absent. */
ClikaCudaImage clika_cuda_image (const ClikaView *view);
ClikaCudaOperand clika_cuda_operand (const ClikaView *view);
ClikaCudaShape clika_cuda_shape (const ClikaView *view);
ClikaCudaWindow clika_cuda_window (const ClikaWindow *window, const gint64 *dim_values);

/* Whether all arithmetic on the window's positions stays within an int. */
gboolean clika_cuda_takes_window (const ClikaWindow *window, const ClikaValue *input);

/* The CPU as a device: the glue between operators and kernels/cpu. */
#pragma once

#include "engine/devices/device.h"
#include "kernels/cpu/kernels.h"

extern const ClikaDeviceClass clika_cpu_class;
/* The same memory, with no passes and no tuned kernels. */
extern const ClikaDeviceClass clika_reference_class;

/* The kernels of the context's instruction set. */
const ClikaCpuKernels *clika_cpu_get_kernels (const ClikaContext *context);

/* One table for each family; device.c lists them. */
extern const ClikaKernel clika_cpu_attention_kernels[];
extern const ClikaKernel clika_cpu_convolution_kernels[];
extern const ClikaKernel clika_cpu_copy_kernels[];
extern const ClikaKernel clika_cpu_elementwise_kernels[];
extern const ClikaKernel clika_cpu_formula_kernels[];
extern const ClikaKernel clika_cpu_frame_kernels[];
extern const ClikaKernel clika_cpu_int8_kernels[];
extern const ClikaKernel clika_cpu_int8_layer_kernels[];
extern const ClikaKernel clika_cpu_gather_kernels[];
extern const ClikaKernel clika_cpu_matrix_kernels[];
extern const ClikaKernel clika_cpu_normalization_kernels[];
extern const ClikaKernel clika_cpu_pool_kernels[];
extern const ClikaKernel clika_cpu_recurrent_kernels[];
extern const ClikaKernel clika_cpu_reduction_kernels[];
extern const ClikaKernel clika_cpu_registered_kernels[];
extern const ClikaKernel clika_cpu_resize_kernels[];
extern const ClikaKernel clika_cpu_sampling_kernels[];
extern const ClikaKernel clika_cpu_spectrum_kernels[];

/* What the kernels' tests share. Plain C, so that they also link statically for qemu. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/common/activation.h"
#include "kernels/common/image.h"
#include "kernels/common/team.h"
#include "kernels/cpu/kernels.h"

typedef void (*TestFunc) (const ClikaCpuKernels *kernels);

/* Runs @func @n_cases times with each instruction set that this CPU has. Each case has its own
 * seed, the same for every set, counted from $CLIKA_TEST_SEED or 0. */
void test_run (const char *name, TestFunc func, int n_cases);

/* Says what is being tested, for the message of a check that fails later in this case. */
void test_describe (const char *format, ...) __attribute__ ((format (printf, 1, 2)));
_Noreturn void test_fail (const char *format, ...) __attribute__ ((format (printf, 1, 2)));
#define TEST_CHECK(condition) \
  ((condition) ? (void) 0 : test_fail ("%s:%d: %s", __FILE__, __LINE__, #condition))

/* From @low to @high, both included. */
int test_random_int (int low, int high);
float test_random_float (float low, float high);
/* Any kind, with likely parameters. */
ClikaActivation test_random_activation (void);
double test_activate (double x, ClikaActivation activation);

/* Memory that lasts until the end of the case and ends at an inaccessible page. Read as floats, it
 * is full of a NaN that serves as a canary. It is aligned as far as @size is. */
void *test_alloc (size_t size);
/* Aligned to 64 bytes. */
void *test_alloc_aligned (size_t size);
/* Between -1 and 1. */
float *test_random_floats (ptrdiff_t count);

/* A team of random size, on this thread, that runs tasks in a shuffled order. */
ClikaTeam *test_team (void);

/* A channels-last float image of values between -1 and 1. It is dense, or has canaries between its
 * pixels, rows and pictures. */
ClikaImage test_image_new (ptrdiff_t batch, ptrdiff_t height, ptrdiff_t width, ptrdiff_t channels);
float *test_image_at (const ClikaImage *image, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x, ptrdiff_t c);
/* Fails if anything between the pixels of an image from test_image_new() was written. */
void test_image_check_canaries (const ClikaImage *image);

/* Fails unless the two are within @tolerance, the same infinity, or both NaN. */
void test_check_close (double actual, double expected, double tolerance);

#include "tests/kernels/harness.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CANARY_BYTE 0xff
#define MAX_BLOCKS 256

static struct {
  const char *name, *set;
  long seed;
  uint64_t random;
  char description[512];
  struct {
    void *start;
    size_t size;
  } blocks[MAX_BLOCKS];
  int n_blocks;
} current;

void
test_run (const char *name, TestFunc func, int n_cases)
{
  const char *first_seed = getenv ("CLIKA_TEST_SEED");
  const ClikaCpuKernels *kernels;

  for (int set = 0; (kernels = clika_cpu_kernels_get (set)); set++) {
    for (int i = 0; i < n_cases; i++) {
      current.name = name;
      current.set = kernels->name;
      current.seed = (first_seed ? strtol (first_seed, NULL, 10) : 0) + i;
      current.random = (uint64_t) current.seed;
      current.description[0] = '\0';
      func (kernels);
      for (; current.n_blocks > 0; current.n_blocks--)
        munmap (current.blocks[current.n_blocks - 1].start,
                current.blocks[current.n_blocks - 1].size);
    }
    printf ("ok: %s, %s, %d cases\n", name, kernels->name, n_cases);
    fflush (stdout);
  }
}

void
test_describe (const char *format, ...)
{
  va_list args;
  va_start (args, format);
  vsnprintf (current.description, sizeof current.description, format, args);
  va_end (args);
}

void
test_fail (const char *format, ...)
{
  va_list args;
  fprintf (stderr, "FAILED: %s, %s, seed %ld: %s\n  ", current.name, current.set, current.seed,
           current.description);
  va_start (args, format);
  vfprintf (stderr, format, args);
  va_end (args);
  fputc ('\n', stderr);
  exit (EXIT_FAILURE);
}

/* SplitMix64. */
static uint64_t
next_random (void)
{
  uint64_t bits = current.random += 0x9e3779b97f4a7c15u;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
  return bits ^ (bits >> 31);
}

int
test_random_int (int low, int high)
{
  return (int) (low + (int64_t) (next_random () % (uint64_t) ((int64_t) high - low + 1)));
}

float
test_random_float (float low, float high)
{
  return low + (high - low) * (float) (next_random () >> 40) * 0x1p-24f;
}

ClikaActivation
test_random_activation (void)
{
  ClikaActivationKind kind = test_random_int (CLIKA_ACTIVATION_NONE, CLIKA_ACTIVATION_SQRT);

  if (kind == CLIKA_ACTIVATION_CLIP)
    return test_random_int (0, 1) ? (ClikaActivation){kind, 0, INFINITY}
                                  : (ClikaActivation){kind, -0.25f, 0.75f};
  return (ClikaActivation){kind, test_random_float (0.1f, 0.5f), 0.5f};
}

static double
clip (double x, double low, double high)
{
  return x < low ? low : x > high ? high : x;
}

double
test_activate (double x, ClikaActivation activation)
{
  switch (activation.kind) {
  case CLIKA_ACTIVATION_NONE:
    break;
  case CLIKA_ACTIVATION_CLIP:
    return clip (x, activation.alpha, activation.beta);
  case CLIKA_ACTIVATION_LEAKY_RELU:
    return x < 0 ? activation.alpha * x : x;
  case CLIKA_ACTIVATION_SIGMOID:
    return 1 / (1 + exp (-x));
  case CLIKA_ACTIVATION_SILU:
    return x / (1 + exp (-x));
  case CLIKA_ACTIVATION_HARD_SIGMOID:
    return clip (activation.alpha * x + activation.beta, 0, 1);
  case CLIKA_ACTIVATION_HARD_SWISH:
    return x * clip (activation.alpha * x + activation.beta, 0, 1);
  case CLIKA_ACTIVATION_TANH:
    return tanh (x);
  case CLIKA_ACTIVATION_GELU:
    return x * erfc (-x / sqrt (2)) / 2;
  case CLIKA_ACTIVATION_ELU:
    return activation.beta * (x < 0 ? activation.alpha * expm1 (x) : x);
  case CLIKA_ACTIVATION_MISH:
    return x * tanh (log1p (exp (x)));
  case CLIKA_ACTIVATION_ERF:
    return erf (x);
  case CLIKA_ACTIVATION_EXP:
    return exp (x);
  case CLIKA_ACTIVATION_SQRT:
    return sqrt (x);
  }
  return x;
}

void *
test_alloc (size_t size)
{
  size_t page = (size_t) sysconf (_SC_PAGESIZE), usable = (size + page - 1) / page * page;
  char *start =
      mmap (NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, /* fd */ -1, 0);

  TEST_CHECK (start != MAP_FAILED && current.n_blocks < MAX_BLOCKS);
  TEST_CHECK (usable == 0 || mprotect (start + page, usable, PROT_READ | PROT_WRITE) == 0);
  current.blocks[current.n_blocks].start = start;
  current.blocks[current.n_blocks++].size = usable + 2 * page;
  memset (start + page, CANARY_BYTE, usable);
  return start + page + usable - size;
}

void *
test_alloc_aligned (size_t size)
{
  return test_alloc ((size + 63) / 64 * 64);
}

float *
test_random_floats (ptrdiff_t count)
{
  float *values = test_alloc (count * sizeof (float));
  for (ptrdiff_t i = 0; i < count; i++)
    values[i] = test_random_float (-1, 1);
  return values;
}

static void
run_shuffled (ClikaTeam *team, ClikaTask task, const void *args, ptrdiff_t n_tasks)
{
  ptrdiff_t *order = calloc (n_tasks + 1, sizeof *order);

  TEST_CHECK (order);
  for (ptrdiff_t i = 0; i < n_tasks; i++) {
    int other = test_random_int (0, (int) i);
    order[i] = order[other];
    order[other] = i;
  }
  for (ptrdiff_t i = 0; i < n_tasks; i++)
    task (args, order[i], test_random_int (0, team->size - 1));
  free (order);
}

ClikaTeam *
test_team (void)
{
  static const int sizes[] = {1, 1, 2, 3, 8, 64};
  ClikaTeam *team = test_alloc_aligned (sizeof *team);

  *team = (ClikaTeam){sizes[test_random_int (0, 5)], run_shuffled};
  return team;
}

/* The elements from an image's first to its last. */
static ptrdiff_t
image_span (const ClikaImage *image)
{
  return (image->batch - 1) * image->batch_stride + (image->height - 1) * image->row_stride +
         (image->width - 1) * image->pixel_stride + image->channels;
}

static bool
is_in_pixel (const ClikaImage *image, ptrdiff_t offset)
{
  ptrdiff_t in_picture = offset % image->batch_stride, in_row = in_picture % image->row_stride;

  return in_picture / image->row_stride < image->height &&
         in_row / image->pixel_stride < image->width &&
         in_row % image->pixel_stride < image->channels;
}

ClikaImage
test_image_new (ptrdiff_t batch, ptrdiff_t height, ptrdiff_t width, ptrdiff_t channels)
{
  ClikaImage image = {NULL, batch, height, width, channels, .channel_stride = 1};

  image.pixel_stride = channels + (test_random_int (0, 1) ? 0 : test_random_int (1, 19));
  image.row_stride = width * image.pixel_stride + (test_random_int (0, 2) ? 0 : 7);
  image.batch_stride = height * image.row_stride + (test_random_int (0, 2) ? 0 : 5);

  ptrdiff_t span = image_span (&image);
  float *data = image.data = test_alloc (span * sizeof (float));
  for (ptrdiff_t i = 0; i < span; i++)
    if (is_in_pixel (&image, i))
      data[i] = test_random_float (-1, 1);
  return image;
}

float *
test_image_at (const ClikaImage *image, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x, ptrdiff_t c)
{
  return (float *) image->data + n * image->batch_stride + y * image->row_stride +
         x * image->pixel_stride + c * image->channel_stride;
}

void
test_image_check_canaries (const ClikaImage *image)
{
  const uint32_t *bits = image->data;

  for (ptrdiff_t i = 0, span = image_span (image); i < span; i++)
    if (bits[i] != CANARY_BYTE * 0x01010101u && !is_in_pixel (image, i))
      test_fail ("element %td, between the pixels, was written", i);
}

void
test_check_close (double actual, double expected, double tolerance)
{
  if (isfinite (expected) ? fabs (actual - expected) <= tolerance
                          : actual == expected || (isnan (actual) && isnan (expected)))
    return;
  test_fail ("got %.9g, expected %.9g within %.3g", actual, expected, tolerance);
}

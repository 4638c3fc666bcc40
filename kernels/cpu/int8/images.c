/* Pooling and resizing of channels-last images of bytes. */
#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/int8/maps.h"

VEC_INLINE uint8_t *
find_pixel (const ClikaImage *image, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x)
{
  return (uint8_t *) image->data + pixel_offset (image, n, y, x);
}

/* The positions that a window has inside the image. */
typedef struct {
  ptrdiff_t first, end;
} Reach;

VEC_INLINE Reach
find_reach (const ClikaPoolAxis *axis, ptrdiff_t output, ptrdiff_t size)
{
  ptrdiff_t first = output * axis->stride - axis->pad_begin;
  ptrdiff_t end = clika_min (first + axis->size * axis->dilation, size);

  return (Reach){first < 0 ? first + round_up (-first, axis->dilation) : first, end};
}

static void
pool_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  ClikaPool pool = *(const ClikaPool *) args;

  (void) member;
  for (ptrdiff_t row = begin; row < end; row++) {
    ptrdiff_t n = row / pool.output.height, y = row % pool.output.height;
    Reach rows = find_reach (&pool.y, y, pool.input.height);

    for (ptrdiff_t c = 0; c < pool.input.channels; c += VEC_BYTES)
      for (ptrdiff_t x = 0; x < pool.output.width; x++) {
        Reach columns = find_reach (&pool.x, x, pool.input.width);
        int count = bytes_count (pool.input.channels - c);
        VecBytes greatest = {0};

        for (ptrdiff_t i = rows.first; i < rows.end; i += pool.y.dilation)
          for (ptrdiff_t j = columns.first; j < columns.end; j += pool.x.dilation)
            greatest = bytes_max (greatest,
                                  bytes_load_part (find_pixel (&pool.input, n, i, j) + c, count));
        bytes_store_part (find_pixel (&pool.output, n, y, x) + c, greatest, count);
      }
  }
}

void
clika_int8_max_pool (const ClikaPool *pool, ClikaTeam *team)
{
  const ClikaImage *output = &pool->output;
  ptrdiff_t taps =
      clika_min (pool->y.size, pool->input.height) * clika_min (pool->x.size, pool->input.width);

  clika_share (team, pool_rows, pool, output->batch * output->height,
               output->width * round_up (output->channels, VEC_BYTES) / 4 *
                   clika_min (taps, VEC_BYTES));
}

static void
resize_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  ClikaResizing resizing = *(const ClikaResizing *) args;
  const ClikaImage *input = &resizing.input, *output = &resizing.output;

  (void) member;
  for (ptrdiff_t row = begin; row < end; row++) {
    ptrdiff_t n = row / output->height, y = row % output->height;

    for (ptrdiff_t x = 0; x < output->width; x++) {
      const uint8_t *from =
          find_pixel (input, n, resizing.rows[y].first, resizing.columns[x].first);
      uint8_t *to = find_pixel (output, n, y, x);

      for (ptrdiff_t c = 0; c < input->channels; c += VEC_BYTES) {
        int count = bytes_count (input->channels - c);
        bytes_store_part (to + c, bytes_load_part (from + c, count), count);
      }
    }
  }
}

void
clika_int8_resize_nearest (const ClikaResizing *resizing, ClikaTeam *team)
{
  const ClikaImage *output = &resizing->output;

  clika_share (team, resize_rows, resizing, output->batch * output->height,
               output->width * output->channels / 2);
}

typedef struct {
  ClikaImage input, output;
  ClikaQuantisation from;
} Averaging;

/* An item is a vector of one image's channels. */
static void
average_channels (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  Averaging averaging = *(const Averaging *) args;
  const ClikaImage *input = &averaging.input;
  ptrdiff_t n_blocks = clika_ceil_div (input->channels, VEC_BYTES);
  ptrdiff_t area = input->height * input->width;

  (void) member;
  for (ptrdiff_t item = begin; item < end; item++) {
    ptrdiff_t n = item / n_blocks, first = item % n_blocks * VEC_BYTES;
    int count = bytes_count (input->channels - first);
    float *to = (float *) averaging.output.data + n * averaging.output.batch_stride + first;
    VecInt sums[4] = {0}, lanes[4];

    for (ptrdiff_t y = 0; y < input->height; y++)
      for (ptrdiff_t x = 0; x < input->width; x++) {
        bytes_widen (
            bytes_to_blocked (bytes_load_part (find_pixel (input, n, y, x) + first, count)), lanes);
        VEC_UNROLL
        for (int v = 0; v < 4; v++)
          sums[v] += lanes[v];
      }
    VEC_UNROLL
    for (ptrdiff_t v = 0; v < 4; v++)
      if (v * VEC_LANES < count)
        vec_store_part (to + v * VEC_LANES,
                        vec_from_int (sums[v] - (int) area * averaging.from.zero) *
                            (averaging.from.scale / (float) area),
                        vec_count (count - v * VEC_LANES));
  }
}

void
clika_int8_average (const ClikaImage *input, ClikaQuantisation from, const ClikaImage *output,
                    ClikaTeam *team)
{
  clika_share (team, average_channels, &(Averaging){*input, *output, from},
               input->batch * clika_ceil_div (input->channels, VEC_BYTES),
               input->height * input->width * VEC_LANES);
}

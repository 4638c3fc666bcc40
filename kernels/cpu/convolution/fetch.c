#include "kernels/cpu/convolution/fetch.h"

/* How a stretch without gaps is cut into runs. */
#define DENSE_RUN_LINES 4L

/* Part of an image's pixels: from one fraction of them to another, moved down by @lead rows. */
typedef struct {
  double from, to;
  ptrdiff_t lead;
} Stretch;

static ptrdiff_t
count_bytes (const ClikaImage *image)
{
  return count_pixels (image) * image->channels * (ptrdiff_t) sizeof (float);
}

/* The processor's own prefetcher follows a single stream, but int16 reads it in bursts. */
static bool
reads_in_order (const ClikaConv *conv)
{
  return !conv->method.is_int16 && conv->y.kernel * conv->x.kernel * conv->x.stride == 1 &&
         conv->input.pixel_stride == conv->input.channels;
}

static void
add_image (Fetcher *fetcher, const ClikaImage *image, Stretch stretch, ptrdiff_t cache_size)
{
  ptrdiff_t n_pixels = count_pixels (image),
            stride = image->pixel_stride * (ptrdiff_t) sizeof (float);
  ptrdiff_t n_planes = image->channel_stride == 1 ? 1 : image->channels;
  ptrdiff_t lead = stretch.lead * image->width;
  ptrdiff_t first = (ptrdiff_t) (stretch.from * (double) n_pixels) + lead;
  ptrdiff_t end = clika_min ((ptrdiff_t) (stretch.to * (double) n_pixels) + lead, n_pixels);

  /* A small image is in the cache already, and too long a lead would push itself out. */
  if (!image->data || first >= end || stride <= 0 || n_planes > CLIKA_CONV_STRIDED_CHANNELS ||
      count_bytes (image) < cache_size * 3 / 8 ||
      (lead + end - first) * image->channels * (ptrdiff_t) sizeof (float) > cache_size / 2 ||
      (image->height > 1 && image->row_stride != image->width * image->pixel_stride))
    return;

  ptrdiff_t size = image->channels / n_planes * (ptrdiff_t) sizeof (float);
  ptrdiff_t picture = image->height * image->width;
  const float *start =
      (const float *) image->data + pixel_offset (image, first / picture, 0, first % picture);
  FetchRegion region = {NULL, end - first, clika_ceil_div (size, CACHE_LINE), stride, 0};

  if (stride - size < CACHE_LINE)
    region =
        (FetchRegion){NULL, clika_ceil_div ((end - first) * stride, DENSE_RUN_LINES * CACHE_LINE),
                      DENSE_RUN_LINES, DENSE_RUN_LINES * CACHE_LINE, 0};
  for (ptrdiff_t plane = 0; plane < n_planes; plane++) {
    region.next = (const char *) (start + plane * image->channel_stride);
    fetcher->regions[fetcher->n_regions++] = region;
  }
}

static void
spread_over_steps (Fetcher *fetcher, ptrdiff_t n_steps)
{
  ptrdiff_t n_lines = 0;

  for (int i = 0; i < fetcher->n_regions; i++)
    n_lines += fetcher->regions[i].n_runs * fetcher->regions[i].n_lines;
  /* Each region's last step may be short. */
  ptrdiff_t lines_per_step = clika_ceil_div (n_lines, clika_max (n_steps - fetcher->n_regions, 1));
  for (int i = 0; i < fetcher->n_regions; i++)
    fetcher->regions[i].runs_per_step =
        clika_ceil_div (lines_per_step, fetcher->regions[i].n_lines);
}

void
clika_fetcher_init (Fetcher *fetcher, const ClikaConv *conv, const ClikaSplit *split,
                    const ClikaShare *share, ptrdiff_t band, ptrdiff_t n_steps)
{
  double length = (double) share->n_rows / (double) split->n_rows;
  double from = (double) (share->first_row + share->n_rows) / (double) split->n_rows;
  Stretch output = {from, from + length, band - 1};
  Stretch input = {from, from + length,
                   (band - 1) * conv->y.stride + (conv->y.kernel - 1) * conv->y.dilation -
                       conv->y.pad};

  fetcher->n_regions = 0;
  /* Tasks that split the channels would fetch each other's. */
  if (split->n_parts > 1)
    return;
  /* The last region is fetched first. Stores seldom wait, unless their lines come from afar. */
  if (count_bytes (&conv->output) > 3 * conv->method.cache_size)
    add_image (fetcher, &conv->output, output, conv->method.cache_size);

  add_image (fetcher, &conv->residual, output, conv->method.cache_size);
  input.lead = clika_max (input.lead, 0);
  if (!reads_in_order (conv))
    add_image (fetcher, &conv->input, input, conv->method.cache_size);

  spread_over_steps (fetcher, n_steps);
}

void
clika_fetcher_init_rows (Fetcher *fetcher, const ClikaImage *image, ptrdiff_t offset,
                         ptrdiff_t n_rows, ptrdiff_t n_pixels, ptrdiff_t n_steps)
{
  ptrdiff_t n_planes = image->pixel_stride == 1 ? image->channels : 1;
  ptrdiff_t size =
      n_pixels * clamp (image->pixel_stride, 1, image->channels) * (ptrdiff_t) sizeof (float);

  fetcher->n_regions = 0;
  for (ptrdiff_t row = 0; row < n_rows; row++)
    for (ptrdiff_t plane = 0; plane < n_planes && fetcher->n_regions < MAX_FETCH_REGIONS; plane++)
      fetcher->regions[fetcher->n_regions++] =
          (FetchRegion){(const char *) ((const float *) image->data + offset +
                                        row * image->row_stride + plane * image->channel_stride),
                        size / CACHE_LINE + 1, 1, CACHE_LINE, 0};
  spread_over_steps (fetcher, n_steps);
}

/* Fetching the pixels that the next task will touch, a few at a time, while this one computes. The
 * processor's own prefetcher does not follow windows and tiles. */
#pragma once

#include "kernels/cpu/convolution/algorithm.h"
#include "kernels/cpu/convolution/split.h"

#define MAX_FETCH_REGIONS (CLIKA_CONV_STRIDED_CHANNELS + 2)

/* Runs of @n_lines cache lines, @stride bytes apart. */
typedef struct {
  const char *next;
  ptrdiff_t n_runs, n_lines, stride, runs_per_step;
} FetchRegion;

typedef struct {
  FetchRegion regions[MAX_FETCH_REGIONS];
  int n_regions;
} Fetcher;

/* Plans to fetch, within @n_steps steps, what follows @share in @conv's images. The rows of
 * @split pass over the output from top to bottom, @band rows of pixels at a time. */
void clika_fetcher_init (Fetcher *fetcher, const ClikaConv *conv, const ClikaSplit *split,
                         const ClikaShare *share, ptrdiff_t band, ptrdiff_t n_steps);

/* Plans to fetch, within @n_steps steps, @n_rows rows of @n_pixels from @offset on. They need not
 * lie within @image, which has few channels. */
void clika_fetcher_init_rows (Fetcher *fetcher, const ClikaImage *image, ptrdiff_t offset,
                              ptrdiff_t n_rows, ptrdiff_t n_pixels, ptrdiff_t n_steps);

VEC_INLINE void
fetcher_step (Fetcher *fetcher)
{
  if (!fetcher || fetcher->n_regions == 0)
    return;

  FetchRegion *region = &fetcher->regions[fetcher->n_regions - 1];
  ptrdiff_t n_runs = clika_min (region->runs_per_step, region->n_runs);
  const char *run = region->next;

  for (ptrdiff_t i = 0; i < n_runs; i++, run += region->stride)
    for (ptrdiff_t line = 0; line < region->n_lines; line++)
      __builtin_prefetch (run + line * CACHE_LINE, 0, 2);
  region->next = run;
  region->n_runs -= n_runs;
  fetcher->n_regions -= region->n_runs == 0;
}

/* GridSample, RoiAlign, DeformConv's samples and the wider filters of Resize, which all blend the
 * channels of a few pixels; and NonMaxSuppression. */
#include "engine/devices/cpu/cpu.h"
#include "engine/devices/cpu/operands.h"
#include "engine/operators/plain.h"
#include "engine/operators/sample.h"
#include "engine/operators/suppress.h"
#include "kernels/cpu/share.h"

/* Four taps along each of three axes. */
#define MAX_SHARES 64
/* Finding a sample's taps, in the time of moving an element. */
#define SAMPLE_COST 200

static ClikaLayoutRule
image_first (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index == 0 ? CLIKA_LAYOUT_PIXELS : CLIKA_LAYOUT_ANY;
}

static ClikaLayoutRule
image_then_dense (G_GNUC_UNUSED const ClikaNode *node, guint index)
{
  return index == 0 ? CLIKA_LAYOUT_PIXELS : CLIKA_LAYOUT_DENSE;
}

static float *
floats_at (const ClikaView *view, gint64 offset)
{
  return (float *) view->data + offset;
}

/* Lists each combination of the taps along the spatial axes of @image, and returns how many. */
static inline int
list_shares (const ClikaView *image, const ClikaTaps *taps, float factor, ClikaBlendShare *shares)
{
  int count = 1;

  /* Inside a picture, with constant counts. */
  if (image->rank == 4 && taps[0].count == 2 && taps[1].count == 2) {
    for (int i = 0; i < 4; i++)
      shares[i] = (ClikaBlendShare){taps[0].position[i / 2] * image->strides[2] +
                                        taps[1].position[i % 2] * image->strides[3],
                                    factor * taps[0].weight[i / 2] * taps[1].weight[i % 2]};
    return 4;
  }
  shares[0] = (ClikaBlendShare){0, factor};
  for (guint axis = 2; axis < image->rank; count *= taps->count, axis++, taps++)
    for (int tap = taps->count; tap-- > 0;)
      for (int i = 0; i < count; i++)
        shares[tap * count + i] =
            (ClikaBlendShare){shares[i].offset + taps->position[tap] * image->strides[axis],
                              shares[i].weight * taps->weight[tap]};
  return count;
}

static gboolean
supports_grid (const ClikaNode *node)
{
  return clika_node_takes_floats (node) && node->inputs[0]->shape.rank <= 5;
}

static void
sample_grid (const void *args, ptrdiff_t begin, ptrdiff_t end, G_GNUC_UNUSED int member)
{
  const ClikaCall *call = args;
  const ClikaView *image = call->inputs, *grid = &call->inputs[1], *output = call->outputs;
  guint rank = image->rank - 2;
  gint64 at[CLIKA_MAX_RANK] = {0};
  ClikaTaps taps[CLIKA_MAX_SPATIAL_RANK];
  ClikaBlendShare shares[MAX_SHARES];

  for (gint64 axis = rank, rest = begin; axis >= 0; rest /= grid->shape[axis--])
    at[axis] = rest % grid->shape[axis];
  for (ptrdiff_t point = begin; point < end;
       point++, clika_index_next (at, grid->shape, rank + 1)) {
    gint64 from = at[0] * grid->strides[0], to = at[0] * output->strides[0];

    for (guint i = 1; i <= rank; i++) {
      from += at[i] * grid->strides[i];
      to += at[i] * output->strides[i + 1];
    }
    for (guint i = 0; i < rank; i++)
      clika_grid_find_taps (call->params,
                            *floats_at (grid, from + (rank - 1 - i) * grid->strides[rank + 1]),
                            image->shape[2 + i], &taps[i]);
    clika_cpu_plain_kernels (call)->sampling->blend (
        floats_at (output, to), floats_at (image, at[0] * image->strides[0]), shares,
        list_shares (image, taps, 1, shares), image->shape[1], false);
  }
}

static gboolean
run_grid (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  gint64 channels = call->outputs->shape[1];

  clika_share (call->team, sample_grid, call, clika_view_count (call->outputs) / channels,
               SAMPLE_COST + 4 * channels);
  return TRUE;
}

/* An item is one pixel of the result. */
static void
sample_deformed (const void *args, ptrdiff_t begin, ptrdiff_t end, G_GNUC_UNUSED int member)
{
  const ClikaCall *call = args;
  const ClikaView *image = call->inputs, *output = call->outputs;
  gint64 groups = ((const ClikaDeformParams *) call->params)->offset_groups;
  const ClikaWindow *window = &((const ClikaDeformParams *) call->params)->window;
  gint64 depth = image->shape[1] / groups, tap[CLIKA_MAX_SPATIAL_RANK] = {0};
  float *to = floats_at (output, begin * output->shape[2] * output->shape[3]);
  ClikaTaps taps[CLIKA_MAX_SPATIAL_RANK];
  ClikaBlendShare shares[MAX_SHARES];

  for (ptrdiff_t point = begin; point < end; point++) {
    ClikaDeformedPixel pixel = clika_deform_find_pixel (call, point);

    for (gint64 i = 0; i < output->shape[2];
         i++, clika_index_next (tap, window->kernel, window->rank))
      for (gint64 group = 0; group < groups; group++, to += depth) {
        float factor =
            (float) clika_deform_find_taps (call, &pixel, group * output->shape[2] + i, tap, taps);

        clika_cpu_plain_kernels (call)->sampling->blend (
            to, floats_at (image, pixel.image + group * depth), shares,
            list_shares (image, taps, factor, shares), depth, false);
      }
  }
}

static gboolean
run_deformed (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  const gint64 *shape = call->outputs->shape;

  clika_share (call->team, sample_deformed, call, shape[0] * shape[1],
               shape[2] * (SAMPLE_COST + 4 * shape[3]));
  return TRUE;
}

static gboolean
supports_regions (const ClikaNode *node)
{
  return node->inputs[0]->type == CLIKA_TYPE_FLOAT32 &&
         !((const ClikaRoiParams *) node->params)->takes_maximum;
}

static void
average_bin (const ClikaCall *call, const ClikaRoi *roi, gint64 y, gint64 x, float *to)
{
  const ClikaSamplingKernels *kernels = clika_cpu_plain_kernels (call)->sampling;
  const ClikaView *image = call->inputs;
  const float *pixels = floats_at (image, roi->item * image->strides[0]);
  float factor = 1 / (float) MAX (roi->samples[0] * roi->samples[1], 1);
  ClikaBlendShare shares[MAX_SHARES];
  ClikaTaps taps[2];
  int count = 0;
  bool adds = false;

  for (gint64 row = 0; row < roi->samples[0]; row++) {
    clika_roi_find_taps (roi, 0, y, row, image->shape[2], &taps[0]);
    for (gint64 column = 0; column < roi->samples[1]; column++) {
      if (count + 4 > MAX_SHARES) {
        kernels->blend (to, pixels, shares, count, image->shape[1], adds);
        count = 0;
        adds = true;
      }
      clika_roi_find_taps (roi, 1, x, column, image->shape[3], &taps[1]);
      count += list_shares (image, taps, factor, shares + count);
    }
  }
  kernels->blend (to, pixels, shares, count, image->shape[1], adds);
}

static void
align_regions (const void *args, ptrdiff_t begin, ptrdiff_t end, G_GNUC_UNUSED int member)
{
  const ClikaCall *call = args;
  const ClikaView *output = call->outputs;
  ClikaRoi roi;

  for (ptrdiff_t index = begin; index < end && clika_roi_read (call, index, &roi, NULL); index++)
    for (gint64 y = 0; y < output->shape[2]; y++)
      for (gint64 x = 0; x < output->shape[3]; x++)
        average_bin (call, &roi, y, x,
                     floats_at (output, index * output->strides[0] + y * output->strides[2] +
                                            x * output->strides[3]));
}

static gboolean
run_regions (const ClikaCall *call, GError **error)
{
  gint64 count = call->outputs->shape[0];
  ClikaRoi roi;

  for (gint64 index = 0; index < count; index++)
    if (!clika_roi_read (call, index, &roi, error))
      return FALSE;
  clika_share (call->team, align_regions, call, count,
               16 * clika_view_count (call->outputs) / count);
  return TRUE;
}

/* The scratch memory of a Resize: a table for the rows, one for the columns, and for each member a
 * row of the input's width. */
typedef struct {
  const ClikaCall *call;
  ClikaImage input, output;
  gint64 most_taps[2];
  ClikaBlendShare *tables[2];
  float *rows;
  gsize size;
} Filter;

static Filter
lay_out_filter (const ClikaCall *call, int team_size, char *scratch)
{
  Filter filter = {call, clika_view_to_image (call->inputs), clika_view_to_image (call->outputs),
                   .size = 0};

  for (guint i = 0; i < 2; i++) {
    filter.most_taps[i] = clika_resize_count_taps (call, 2 + i);
    filter.tables[i] = scratch ? (ClikaBlendShare *) (scratch + filter.size) : NULL;
    filter.size += filter.most_taps[i] * call->outputs->shape[2 + i] * sizeof (ClikaBlendShare);
  }
  filter.rows = scratch ? (float *) (scratch + filter.size) : NULL;
  filter.size += team_size * filter.input.width * filter.input.channels * sizeof (float);
  return filter;
}

static gsize
get_filter_scratch_size (const ClikaCall *call, int team_size)
{
  return lay_out_filter (call, team_size, NULL).size;
}

static void
filter_rows (const void *args, ptrdiff_t begin, ptrdiff_t end, int member)
{
  const Filter *filter = args;
  const ClikaSamplingKernels *kernels = clika_cpu_plain_kernels (filter->call)->sampling;
  const ClikaImage *input = &filter->input, *output = &filter->output;
  ptrdiff_t channels = input->channels, run = input->pixel_stride == channels ? input->width : 1;
  float *row = filter->rows + member * input->width * channels;

  for (ptrdiff_t index = begin; index < end; index++) {
    ptrdiff_t item = index / output->height, y = index % output->height;
    const float *from = (const float *) input->data + item * input->batch_stride;
    float *to = (float *) output->data + item * output->batch_stride + y * output->row_stride;

    for (ptrdiff_t x = 0; x < input->width; x += run)
      kernels->blend (row + x * channels, from + x * input->pixel_stride,
                      filter->tables[0] + y * filter->most_taps[0], filter->most_taps[0],
                      run * channels, false);
    for (ptrdiff_t x = 0; x < output->width; x++)
      kernels->blend (to + x * output->pixel_stride, row,
                      filter->tables[1] + x * filter->most_taps[1], filter->most_taps[1], channels,
                      false);
  }
}

static gboolean
run_filter (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  Filter filter = lay_out_filter (call, call->team->size, call->scratch);
  gint64 strides[] = {filter.input.row_stride, filter.input.channels};

  for (guint i = 0; i < 2; i++)
    for (gint64 position = 0; position < call->outputs->shape[2 + i]; position++)
      clika_resize_list_shares (call, 2 + i, position, strides[i],
                                filter.tables[i] + position * filter.most_taps[i]);
  clika_share (call->team, filter_rows, &filter, filter.output.batch * filter.output.height,
               filter.output.width * filter.most_taps[1] * MAX (filter.output.channels, 8));
  return TRUE;
}

static gboolean
run_suppression (const ClikaCall *call, G_GNUC_UNUSED GError **error)
{
  return clika_suppress_run (call, clika_cpu_plain_kernels (call)->sampling->overlaps);
}

static gsize
get_suppression_scratch_size (const ClikaCall *call, G_GNUC_UNUSED int team_size)
{
  return clika_suppress_get_scratch_size (call);
}

#define KERNEL(name, can_run, inputs, output, function)                           \
  .op = (name), .label = "sample", .supports = (can_run), .input_rule = (inputs), \
  .output_rule = CLIKA_LAYOUT_##output, .prepare = clika_cpu_prepare_plain, .run = (function)

const ClikaKernel clika_cpu_sampling_kernels[] = {
    {KERNEL ("GridSample", supports_grid, image_first, PIXELS, run_grid)},
    {KERNEL ("com.microsoft.GridSample", supports_grid, image_first, PIXELS, run_grid)},
    {KERNEL ("clika.DeformedColumns", clika_node_takes_floats, image_first, DENSE, run_deformed)},
    {KERNEL ("RoiAlign", supports_regions, image_then_dense, PIXELS, run_regions)},
    {KERNEL ("Resize", clika_node_is_filtering_resize, image_first, PIXELS, run_filter),
     .scratch_size = get_filter_scratch_size},
    {
        .op = "NonMaxSuppression",
        .label = "suppress",
        .input_rule = clika_inputs_dense,
        .prepare = clika_cpu_prepare_plain,
        .scratch_size = get_suppression_scratch_size,
        .run = run_suppression,
    },
    {0},
};

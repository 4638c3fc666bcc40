/* The product of two matrices that are only known at run time. A task packs one panel of the right
 * operand at a time, and passes its rows of the left one over it. */
#include "kernels/cpu/convolution/panel.h"
#include "kernels/cpu/convolution/split.h"
#include "kernels/cpu/convolution/tile.h"

/* The rows that are listed at once; a multiple of every tile's. */
#define BLOCK_ROWS 120
#define PANEL_BYTES (512L * 1024)

typedef struct {
  const ClikaMatMul *product;
  ptrdiff_t panel_channels, panels_per_matrix, panel_size;
  ClikaSplit split;
  ptrdiff_t *terms;
  char *panels;
} Plan;

static Plan
lay_out (const ClikaMatMul *product)
{
  int vectors = clika_panel_choose_vectors (product->columns, product->depth, PANEL_BYTES);
  Plan plan = {.product = product, .panel_channels = (ptrdiff_t) vectors * VEC_LANES};
  ptrdiff_t tile_rows = TILE_ROWS (vectors);

  plan.panels_per_matrix = clika_ceil_div (product->columns, plan.panel_channels);
  plan.panel_size =
      round_up (product->depth * plan.panel_channels * (ptrdiff_t) sizeof (float), CACHE_LINE);
  plan.split = (ClikaSplit){
      .n_rows = product->rows,
      .n_panels = product->batch * plan.panels_per_matrix,
      .max_rows = round_up (product->rows, tile_rows),
      .granule = tile_rows,
      /* Tasks that share a panel each have to pack it. */
      .rows_per_panel = 4.0 * (double) plan.panel_channels,
  };
  plan.split.cycles = (double) plan.split.n_rows * (double) plan.split.n_panels *
                      (double) plan.panel_size / sizeof (Vec) / 2;
  return plan;
}

static ptrdiff_t
terms_size (const ClikaMatMul *product)
{
  return round_up (product->depth * (ptrdiff_t) sizeof (ptrdiff_t), CACHE_LINE);
}

size_t
clika_matmul_scratch_size (const ClikaMatMul *product, int team_size)
{
  return terms_size (product) + team_size * lay_out (product).panel_size;
}

/* For one row, packing would cost more than the product. These two read @b where it lies. */

static void
add_scaled_rows (const float *a, ptrdiff_t a_step, const float *b, ptrdiff_t b_step,
                 ptrdiff_t depth, float *c, ptrdiff_t columns)
{
  Vec sums[MAX_PANEL_VECTORS] = {0};

  for (ptrdiff_t k = 0; k < depth; k++, a += a_step, b += b_step) {
    VEC_UNROLL
    for (ptrdiff_t v = 0; v < MAX_PANEL_VECTORS; v++)
      if (v * VEC_LANES < columns)
        sums[v] = vec_fma (vec_splat (*a),
                           vec_load_part (b + v * VEC_LANES, vec_count (columns - v * VEC_LANES)),
                           sums[v]);
  }
  VEC_UNROLL
  for (ptrdiff_t v = 0; v < MAX_PANEL_VECTORS; v++)
    if (v * VEC_LANES < columns)
      vec_store_part (c + v * VEC_LANES, sums[v], vec_count (columns - v * VEC_LANES));
}

static void
take_dot_products (const float *a, const float *b, ptrdiff_t b_step, ptrdiff_t depth, float *c,
                   ptrdiff_t columns)
{
  for (ptrdiff_t column = 0; column < columns; column++, b += b_step) {
    Vec sums = vec_zero ();
    ptrdiff_t k = 0;

    for (; k + VEC_LANES < depth; k += VEC_LANES)
      sums = vec_fma (vec_load (a + k), vec_load (b + k), sums);
    int rest = (int) (depth - k);
    c[column] = vec_sum (vec_fma (vec_load_part (a + k, rest), vec_load_part (b + k, rest), sums));
  }
}

static bool
try_one_row (const ClikaMatMul *product, const float *a, const float *b, float *c,
             ptrdiff_t columns)
{
  if (product->rows > 1)
    return false;
  if (product->b.column_stride == 1)
    add_scaled_rows (a, product->a.column_stride, b, product->b.row_stride, product->depth, c,
                     columns);
  else if (product->b.row_stride == 1 && product->a.column_stride == 1)
    take_dot_products (a, b, product->b.column_stride, product->depth, c, columns);
  else
    return false;
  return true;
}

static void
run_task (const void *args, ptrdiff_t task, int member)
{
  static const ClikaEpilogue plain;
  const Plan *plan = args;
  const ClikaMatMul *product = plan->product;
  const ClikaMatrices *a = &product->a, *b = &product->b, *c = &product->c;
  ClikaShare share = clika_split_get_share (&plan->split, task);
  float *packed = (float *) (plan->panels + member * plan->panel_size);
  ptrdiff_t a_rows[BLOCK_ROWS], c_rows[BLOCK_ROWS], end_row = share.first_row + share.n_rows;

  fill_sequence (a_rows, BLOCK_ROWS, 0, a->row_stride);
  fill_sequence (c_rows, BLOCK_ROWS, 0, c->row_stride);
  for (ptrdiff_t panel = share.first_panel; panel < share.end_panel; panel++) {
    ptrdiff_t n = panel / plan->panels_per_matrix;
    ptrdiff_t column = panel % plan->panels_per_matrix * plan->panel_channels;
    ptrdiff_t channels = clika_min (plan->panel_channels, product->columns - column);
    const float *left = a->data + n * a->batch_stride;
    const float *right = b->data + n * b->batch_stride + column * b->column_stride;
    float *result = c->data + n * c->batch_stride + column;

    if (try_one_row (product, left, right, result, channels))
      continue;
    clika_panel_pack (
        &(PanelSource){right, channels, product->depth, b->column_stride, b->row_stride, NULL}, 1,
        packed);
    for (ptrdiff_t row = share.first_row; row < end_row; row += BLOCK_ROWS)
      clika_panel_multiply (&(PanelProduct){
          .input = left + row * a->row_stride,
          .rows = a_rows,
          .terms = plan->terms,
          .n_rows = clika_min (BLOCK_ROWS, end_row - row),
          .depth = product->depth,
          .weights = packed,
          .channels = channels,
          .to = {.output = result + row * c->row_stride,
                 .output_pixels = c_rows,
                 .output_step = VEC_LANES,
                 .epilogue = &plain},
      });
  }
}

void
clika_matmul_run (const ClikaMatMul *product, void *scratch, ClikaTeam *team)
{
  Plan plan = lay_out (product);

  plan.terms = scratch;
  plan.panels = (char *) scratch + terms_size (product);
  fill_sequence (plan.terms, product->depth, 0, product->a.column_stride);
  clika_split_run (&plan.split, team, run_task, &plan);
}

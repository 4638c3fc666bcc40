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

    clika_panel_pack (&(PanelSource){b->data + n * b->batch_stride + column * b->column_stride,
                                     channels, product->depth, b->column_stride, b->row_stride},
                      1, packed);
    for (ptrdiff_t row = share.first_row; row < end_row; row += BLOCK_ROWS)
      clika_panel_multiply (&(PanelProduct){
          .input = a->data + n * a->batch_stride + row * a->row_stride,
          .rows = a_rows,
          .terms = plan->terms,
          .n_rows = clika_min (BLOCK_ROWS, end_row - row),
          .depth = product->depth,
          .weights = packed,
          .channels = channels,
          .to = {.output = c->data + n * c->batch_stride + row * c->row_stride + column,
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

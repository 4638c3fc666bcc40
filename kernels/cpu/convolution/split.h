/* Cutting a product of rows by panels into tasks. */
#pragma once

#include "kernels/common/team.h"

typedef struct {
  ptrdiff_t n_rows, n_panels;
  ptrdiff_t max_rows; /* in one task; a multiple of @granule */
  ptrdiff_t granule;  /* the rows of a register tile */
  /* How many rows cost as much to bring into a core's cache as one panel does. */
  double rows_per_panel;
  double cycles; /* of the whole product, roughly */

  ptrdiff_t n_blocks, n_parts; /* out: the pieces of the rows, and of the panels */
} ClikaSplit;

typedef struct {
  ptrdiff_t first_row, n_rows, first_panel, end_panel;
} ClikaShare;

/* Fills in @split's pieces and runs a task for each, from the first rows to the last. The
 * tasks take subnormal floats as zeros. */
void clika_split_run (ClikaSplit *split, ClikaTeam *team, ClikaTask task, const void *args);

ClikaShare clika_split_get_share (const ClikaSplit *split, ptrdiff_t task);

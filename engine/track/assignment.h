/* The cheapest way to pair rows with columns, where few pairs are possible and any row may stay
 * alone. It keeps its memory from one problem to the next. */
#pragma once

#include <glib.h>

/* What it costs to leave a row alone. A pair that costs as much is never made. */
#define CLIKA_COST_OF_NO_PAIR 1.0f

typedef struct ClikaAssignment ClikaAssignment;

ClikaAssignment *clika_assignment_new (void);
void clika_assignment_free (ClikaAssignment *assignment);

void clika_assignment_begin (ClikaAssignment *assignment, guint n_columns);
/* Rows are numbered from 0, in the order added. */
void clika_assignment_add_row (ClikaAssignment *assignment);
/* Offers a pair to the latest row, which keeps its 16 cheapest. That bounds the time for a heap of
 * boxes. */
void clika_assignment_offer (ClikaAssignment *assignment, guint column, float cost);

void clika_assignment_solve (ClikaAssignment *assignment);
/* -1 for a row that stays alone. */
int clika_assignment_get_column (const ClikaAssignment *assignment, guint row);

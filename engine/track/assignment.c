/* Shortest augmenting paths, over the offered pairs only. Each row has a column of its own that
 * stands for staying alone. */
#include "engine/track/assignment.h"

#include <math.h>

enum {
  MAX_OFFERS = 16,
  NONE = -1,
};

typedef struct {
  guint column;
  float cost;
} Offer;

typedef struct {
  guint n_offers;
  Offer offers[MAX_OFFERS + 1];
  int column;
  float cost; /* of that column */
} Row;

typedef struct {
  int row;
  float price;
  /* Of the search in progress: the cheapest path here, and its last pair. */
  float distance, cost;
  int reached_from;
} Column;

struct ClikaAssignment {
  guint n_columns;
  GArray *rows, *columns;
  GArray *reached; /* column numbers: first those whose distance is final */
};

ClikaAssignment *
clika_assignment_new (void)
{
  ClikaAssignment *assignment = g_new0 (ClikaAssignment, 1);

  assignment->rows = g_array_new (FALSE, FALSE, sizeof (Row));
  assignment->columns = g_array_new (FALSE, FALSE, sizeof (Column));
  assignment->reached = g_array_new (FALSE, FALSE, sizeof (guint));
  return assignment;
}

void
clika_assignment_free (ClikaAssignment *assignment)
{
  g_array_unref (assignment->rows);
  g_array_unref (assignment->columns);
  g_array_unref (assignment->reached);
  g_free (assignment);
}

static Row *
get_row (const ClikaAssignment *assignment, guint row)
{
  return &g_array_index (assignment->rows, Row, row);
}

void
clika_assignment_begin (ClikaAssignment *assignment, guint n_columns)
{
  assignment->n_columns = n_columns;
  g_array_set_size (assignment->rows, 0);
}

void
clika_assignment_add_row (ClikaAssignment *assignment)
{
  const guint index = assignment->rows->len;
  Row *row = &g_array_index (g_array_set_size (assignment->rows, index + 1), Row, index);

  row->offers[0] = (Offer){assignment->n_columns + index, CLIKA_COST_OF_NO_PAIR};
  row->n_offers = 1;
  row->column = NONE;
}

void
clika_assignment_offer (ClikaAssignment *assignment, guint column, float cost)
{
  Row *row = get_row (assignment, assignment->rows->len - 1);
  Offer *dearest = &row->offers[1];

  if (!(cost < CLIKA_COST_OF_NO_PAIR))
    return;
  if (row->n_offers <= MAX_OFFERS) {
    row->offers[row->n_offers++] = (Offer){column, cost};
    return;
  }
  for (guint i = 2; i < row->n_offers; i++)
    if (row->offers[i].cost > dearest->cost)
      dearest = &row->offers[i];
  if (cost < dearest->cost)
    *dearest = (Offer){column, cost};
}

/* Extends the paths through @row, which lies at @distance. Returns the new number of columns
 * reached. Nothing gets nearer than @least, which keeps rounding from reopening a final column. */
static guint
reach_from (ClikaAssignment *assignment, int row, float distance, float least, guint n_reached)
{
  const Row *from = get_row (assignment, row);

  for (guint i = 0; i < from->n_offers; i++) {
    const Offer *offer = &from->offers[i];
    Column *column = &g_array_index (assignment->columns, Column, offer->column);
    const float through = MAX (distance + offer->cost - column->price, least);

    if (column->reached_from == NONE)
      g_array_index (assignment->reached, guint, n_reached++) = offer->column;
    else if (through >= column->distance)
      continue;
    column->distance = through;
    column->cost = offer->cost;
    column->reached_from = row;
  }
  return n_reached;
}

static void
place_row (ClikaAssignment *assignment, int first_row)
{
  Column *columns = (Column *) assignment->columns->data;
  guint *reached = (guint *) assignment->reached->data;
  guint n_reached = reach_from (assignment, first_row, 0, -INFINITY, 0), n_final = 0;
  int last;

  for (;;) {
    guint nearest = n_final;
    for (guint i = n_final + 1; i < n_reached; i++)
      if (columns[reached[i]].distance < columns[reached[nearest]].distance)
        nearest = i;
    last = (int) reached[nearest];
    reached[nearest] = reached[n_final];
    reached[n_final++] = last;

    const Column *column = &columns[last];
    if (column->row == NONE)
      break;
    const float held = get_row (assignment, column->row)->cost - column->price;
    n_reached =
        reach_from (assignment, column->row, column->distance - held, column->distance, n_reached);
  }

  for (guint i = 0; i < n_final; i++)
    columns[reached[i]].price += columns[reached[i]].distance - columns[last].distance;
  while (last != NONE) {
    Row *row = get_row (assignment, columns[last].reached_from);
    const int given_up = row->column;

    columns[last].row = columns[last].reached_from;
    row->column = last;
    row->cost = columns[last].cost;
    last = given_up;
  }
  for (guint i = 0; i < n_reached; i++)
    columns[reached[i]].reached_from = NONE;
}

void
clika_assignment_solve (ClikaAssignment *assignment)
{
  const guint n_columns = assignment->n_columns + assignment->rows->len;

  g_array_set_size (assignment->columns, n_columns);
  g_array_set_size (assignment->reached, n_columns);
  for (guint i = 0; i < n_columns; i++)
    g_array_index (assignment->columns, Column, i) = (Column){.row = NONE, .reached_from = NONE};
  for (guint row = 0; row < assignment->rows->len; row++)
    place_row (assignment, (int) row);
}

int
clika_assignment_get_column (const ClikaAssignment *assignment, guint row)
{
  const int column = get_row (assignment, row)->column;

  return column < (int) assignment->n_columns ? column : NONE;
}

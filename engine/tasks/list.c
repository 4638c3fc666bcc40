/* Finished detections, one to a row: a box, a score and a class, in any order, in one table or
 * spread over several outputs. */
#include "engine/core/element.h"
#include "engine/tasks/candidates.h"
#include "engine/tasks/extras.h"
#include "engine/tasks/grid.h"

static gboolean
place_column (ClikaColumns *columns, const char *name)
{
  static const char *const names[][CLIKA_N_COLUMNS] = {
      {"x1", "y1", "x2", "y2", "score", "class", "count"}, {"cx", "cy", "w", "h"}};
  const guint table = columns->n_tables, position = columns->widths[table]++;

  for (guint centred = 0; centred < 2; centred++)
    for (guint column = 0; column < CLIKA_N_COLUMNS; column++) {
      if (g_strcmp0 (name, names[centred][column]) != 0)
        continue;
      if (columns->places[column].present)
        return FALSE;
      columns->places[column].present = TRUE;
      columns->places[column].table = table;
      columns->places[column].position = position;
      columns->n_centred += centred;
      return TRUE;
    }
  return g_str_equal (name, "-");
}

gboolean
clika_columns_parse (ClikaColumns *columns, const char *text)
{
  g_auto (GStrv) tables = g_strsplit (text, "/", -1);

  *columns = (ClikaColumns){0};
  for (GStrv table = tables; *table; table++, columns->n_tables++) {
    g_auto (GStrv) names = g_strsplit_set (*table, ",; ", -1);

    if (columns->n_tables == CLIKA_N_COLUMNS || g_strv_length (names) > G_MAXUINT8)
      return FALSE;
    for (GStrv name = names; *name; name++)
      if (**name && !place_column (columns, *name))
        return FALSE;
    if (columns->widths[columns->n_tables] == 0)
      return FALSE;
  }
  for (guint column = 0; column <= CLIKA_COLUMN_SCORE; column++)
    if (!columns->places[column].present)
      return FALSE;
  return columns->n_centred % 4 == 0;
}

/* The rows of a table of @width values, whose other dimensions are the batch or 1; or -1. */
static gint64
count_rows (const ClikaDecoder *decoder, const ClikaPort *port, gint64 width)
{
  int rank = port->rank;

  if (rank > 0 && port->shape[rank - 1] == width && (width > 1 || rank > 2))
    rank--;
  else if (width > 1)
    return -1;
  if (rank == 2 && width == 1 && port->shape[1] == 1 && decoder->given.batch == 1)
    rank--;
  if (rank < 1 || (rank == 1 && decoder->given.batch > 1))
    return -1;
  for (int axis = 0; axis < rank - 1; axis++)
    if (port->shape[axis] != (axis == 0 ? decoder->given.batch : 1))
      return -1;
  return port->shape[rank - 1];
}

static gboolean
is_one_number (const ClikaDecoder *decoder, const ClikaPort *port)
{
  for (int axis = 0; axis < port->rank; axis++)
    if (port->shape[axis] != (axis == 0 ? decoder->given.batch : 1))
      return FALSE;
  return port->rank > 0 || decoder->given.batch == 1;
}

/* Whatever else a row has comes at the end of the first table. */
static gint64
get_width (const ClikaDecoder *decoder, guint table)
{
  return table == 0 ? decoder->row_length : decoder->given.columns.widths[table];
}

static ClikaFit
fit_list (ClikaDecoder *decoder, const ClikaEvidence *evidence)
{
  const ClikaColumns *columns = &decoder->given.columns;
  const ClikaPort *first = evidence->outputs[0];

  if (decoder->n_outputs < columns->n_tables ||
      (evidence->n_extras && first->type != CLIKA_TYPE_FLOAT32))
    return CLIKA_FIT_NONE;
  decoder->n_outputs = columns->n_tables;
  decoder->n_classes = columns->places[CLIKA_COLUMN_CLASS].present ? decoder->given.n_classes : 1;
  decoder->first_extra = columns->widths[0];
  decoder->row_length = columns->widths[0] + evidence->n_extras;
  decoder->n_rows = -1;
  for (guint table = 0; table < columns->n_tables; table++) {
    if (columns->places[CLIKA_COLUMN_COUNT].present &&
        columns->places[CLIKA_COLUMN_COUNT].table == table) {
      if (get_width (decoder, table) > 1 || !is_one_number (decoder, evidence->outputs[table]))
        return CLIKA_FIT_NONE;
      continue;
    }

    const gint64 n_rows =
        count_rows (decoder, evidence->outputs[table], get_width (decoder, table));
    if (n_rows < 0 || (decoder->n_rows >= 0 && n_rows != decoder->n_rows))
      return CLIKA_FIT_NONE;
    decoder->n_rows = n_rows;
  }

  /* A table with a score for each class is as narrow only if the classes are very few. */
  const gboolean too_narrow_for_a_table = decoder->given.n_labels + 4 > columns->widths[0];
  const gboolean dense = clika_grid_find (decoder, decoder->n_rows, 1, &decoder->grid) ||
                         clika_grid_find (decoder, decoder->n_rows, 3, &decoder->grid);
  return columns->n_tables == 1 && first->rank == 3 && too_narrow_for_a_table && !dense
             ? CLIKA_FIT_CERTAIN
             : CLIKA_FIT_POSSIBLE;
}

static float
read_value (const ClikaDecoding *decoding, gint64 row, ClikaColumn column, float otherwise)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const ClikaColumns *columns = &decoder->given.columns;
  const guint table = columns->places[column].table;

  if (!columns->places[column].present)
    return otherwise;
  return (float) clika_element_get_float (
      clika_tensor_get_element_type (decoding->tensors[decoder->slots[table]]),
      decoding->data[table], row * get_width (decoder, table) + columns->places[column].position);
}

static ClikaBox
read_box (const ClikaDecoding *decoding, gint64 row)
{
  float values[4];

  for (int i = 0; i < 4; i++)
    values[i] = read_value (decoding, row, CLIKA_COLUMN_X1 + i, 0);
  return (decoding->decoder->given.columns.n_centred
              ? clika_box_from_centre
              : clika_box_from_corners) (values[0], values[1], values[2], values[3]);
}

static void
scan_list (ClikaDecoding *decoding)
{
  const ClikaDecoder *decoder = decoding->decoder;
  const float first_class = (float) decoder->first_class;
  const float count = read_value (decoding, 0, CLIKA_COLUMN_COUNT, INFINITY);

  for (gint64 row = 0; row < decoder->n_rows && (float) row < count; row++) {
    const float score = read_value (decoding, row, CLIKA_COLUMN_SCORE, 0);
    if (!clika_may_pass (score, decoder->threshold))
      continue;

    /* Lists of a fixed length are padded with low scores or negative classes. */
    const float number = read_value (decoding, row, CLIKA_COLUMN_CLASS, first_class) - first_class;
    const int category = number < 0 ? -1 : clika_decoding_find_class (decoding, number);
    if (category >= 0)
      clika_candidates_offer (decoding,
                              &(ClikaCandidate){read_box (decoding, row), score, category, row,
                                                clika_extras_read_angle (decoding, row)});
  }
}

const ClikaOutputLayout clika_layout_list = {
    .name = "list",
    .shapes = "[batch,rows,columns] or [rows,columns], as the setting 'columns' names them",
    .tasks = CLIKA_OBJECT_TASKS,
    .any_type = TRUE,
    .extras = TRUE,
    .yields = CLIKA_RESULTS_OBJECTS,
    .fit = fit_list,
    .scan = scan_list,
    .complete = clika_extras_complete,
};

/* The text is written directly. A JSON library would build a node for each of a tensor's million
 * numbers, and print a score with seventeen digits. */
#include "elements/sink/json.h"

#include <math.h>

#define PIXELS "%.1f"
#define SCORE "%.4f"
#define SECONDS "%.6f"

/* Room for the largest float in fixed notation. */
enum {
  NUMBER_SIZE = 64
};

static void
append_separator (GString *json)
{
  char last = json->str[json->len - 1];

  if (last != '{' && last != '[' && last != ':')
    g_string_append_c (json, ',');
}

/* Appends what begins an element of an array or a member of an object, or a whole one. */
static void
append_item (GString *json, const char *text)
{
  append_separator (json);
  g_string_append (json, text);
}

static void
append_string (GString *json, const char *text)
{
  append_item (json, "\"");
  for (const char *c = text; *c; c++) {
    if ((guchar) *c < ' ') {
      g_string_append_printf (json, "\\u%04x", *c);
      continue;
    }
    if (*c == '"' || *c == '\\')
      g_string_append_c (json, '\\');
    g_string_append_c (json, *c);
  }
  g_string_append_c (json, '"');
}

static void
append_integer (GString *json, gint64 value)
{
  char text[NUMBER_SIZE];

  g_snprintf (text, sizeof text, "%" G_GINT64_FORMAT, value);
  append_item (json, text);
}

static void
append_number (GString *json, const char *format, double value)
{
  char text[NUMBER_SIZE];

  append_item (json,
               isfinite (value) ? g_ascii_formatd (text, sizeof text, format, value) : "null");
}

/* Fixed notation without trailing zeros, but with one decimal at least: 96.0, 0.91. */
static void
append_decimal (GString *json, const char *format, double value)
{
  append_number (json, format, value);
  while (json->str[json->len - 1] == '0' && json->str[json->len - 2] != '.')
    g_string_truncate (json, json->len - 1);
}

/* Leaves the object open. */
static void
begin_class (GString *json, const ClikaClass *category)
{
  append_item (json, "{\"label\":");
  append_string (json, category->label);
  append_item (json, "\"class\":");
  append_integer (json, category->index);
  append_item (json, "\"score\":");
  append_decimal (json, SCORE, category->score);
}

static double
round_to_tenth (double value)
{
  return round (value * 10) / 10;
}

/* The edges are rounded, not the size, so that a box never reaches outside its frame. */
static void
append_box (GString *json, const ClikaBox *box)
{
  double x = round_to_tenth (box->x), y = round_to_tenth (box->y);

  append_item (json, "\"box\":[");
  append_decimal (json, PIXELS, x);
  append_decimal (json, PIXELS, y);
  append_decimal (json, PIXELS, round_to_tenth (box->x + box->width) - x);
  append_decimal (json, PIXELS, round_to_tenth (box->y + box->height) - y);
  g_string_append_c (json, ']');
}

static void
append_keypoints (GString *json, const ClikaObject *object)
{
  append_item (json, "\"keypoints\":[");
  for (guint i = 0; i < object->n_keypoints; i++) {
    append_item (json, "[");
    append_decimal (json, PIXELS, object->keypoints[i].x);
    append_decimal (json, PIXELS, object->keypoints[i].y);
    append_decimal (json, SCORE, object->keypoints[i].score);
    g_string_append_c (json, ']');
  }
  g_string_append_c (json, ']');
}

static void
append_objects (GString *json, const ClikaResults *results)
{
  append_item (json, "\"objects\":[");
  for (guint i = 0; i < clika_results_get_n_objects (results); i++) {
    const ClikaObject *object = clika_results_get_object (results, i);

    begin_class (json, &object->category);
    append_box (json, &object->box);
    if (object->n_keypoints > 0)
      append_keypoints (json, object);
    g_string_append_c (json, '}');
  }
  g_string_append_c (json, ']');
}

static void
append_classes (GString *json, const ClikaResults *results)
{
  append_item (json, "\"classes\":[");
  for (guint i = 0; i < clika_results_get_n_classes (results); i++) {
    begin_class (json, clika_results_get_class (results, i));
    g_string_append_c (json, '}');
  }
  g_string_append_c (json, ']');
}

/* The widest type of the same kind, which holds every value of @type. */
static ClikaType
get_printed_type (ClikaType type)
{
  switch (type) {
  case CLIKA_TYPE_FLOAT16:
  case CLIKA_TYPE_BFLOAT16:
  case CLIKA_TYPE_FLOAT32:
    return CLIKA_TYPE_FLOAT32;
  case CLIKA_TYPE_FLOAT64:
  case CLIKA_TYPE_UINT64:
    return type;
  default:
    return CLIKA_TYPE_INT64;
  }
}

/* With enough digits to read each number back exactly. */
static void
append_elements (GString *json, ClikaTensor *tensor)
{
  ClikaType type = get_printed_type (clika_tensor_get_element_type (tensor));
  g_autoptr (ClikaTensor) printed = clika_tensor_cast (tensor, type, NULL);
  if (!printed) {
    append_item (json, "null");
    return;
  }

  gconstpointer data = clika_tensor_get_data (printed);
  gint64 count = clika_tensor_get_count (printed);
  append_item (json, "[");
  for (gint64 i = 0; i < count; i++) {
    if (type == CLIKA_TYPE_FLOAT32) {
      append_number (json, "%.9g", ((const float *) data)[i]);
    } else if (type == CLIKA_TYPE_FLOAT64) {
      append_number (json, "%.17g", ((const double *) data)[i]);
    } else if (type == CLIKA_TYPE_INT64) {
      append_integer (json, ((const gint64 *) data)[i]);
    } else {
      append_separator (json);
      g_string_append_printf (json, "%" G_GUINT64_FORMAT, ((const guint64 *) data)[i]);
    }
  }
  g_string_append_c (json, ']');
}

static void
append_tensors (GString *json, const ClikaResults *results)
{
  append_item (json, "\"tensors\":[");
  for (guint i = 0; i < clika_results_get_n_tensors (results); i++) {
    const ClikaNamedTensor *output = clika_results_get_tensor (results, i);

    append_item (json, "{\"name\":");
    append_string (json, output->name);
    append_item (json, "\"dtype\":");
    append_string (json, clika_type_name (clika_tensor_get_element_type (output->tensor)));
    append_item (json, "\"shape\":[");
    for (guint axis = 0; axis < clika_tensor_get_rank (output->tensor); axis++)
      append_integer (json, clika_tensor_get_shape (output->tensor)[axis]);
    g_string_append (json, "],\"data\":");
    append_elements (json, output->tensor);
    g_string_append_c (json, '}');
  }
  g_string_append_c (json, ']');
}

void
clika_json_append_line (GString *json, const ClikaFrameStamp *stamp, const ClikaResults *results)
{
  ClikaResultsFlags flags = clika_results_get_flags (results);

  g_string_append_c (json, '{');
  if (stamp->stream) {
    append_item (json, "\"stream\":");
    append_string (json, stamp->stream);
  }
  if (GST_CLOCK_TIME_IS_VALID (stamp->pts)) {
    append_item (json, "\"pts\":");
    append_decimal (json, SECONDS, (double) stamp->pts / GST_SECOND);
  }
  append_item (json, "\"frame\":");
  append_integer (json, (gint64) stamp->frame);
  append_item (json, "\"width\":");
  append_integer (json, clika_results_get_width (results));
  append_item (json, "\"height\":");
  append_integer (json, clika_results_get_height (results));
  if (stamp->captured) {
    g_autofree char *time = g_date_time_format (stamp->captured, "%Y-%m-%dT%H:%M:%S.%fZ");

    append_item (json, "\"time\":");
    append_string (json, time);
  }

  if (flags & CLIKA_RESULTS_SKIPPED)
    append_item (json, "\"skipped\":true");
  if (flags & CLIKA_RESULTS_OBJECTS)
    append_objects (json, results);
  if (flags & CLIKA_RESULTS_CLASSES)
    append_classes (json, results);
  if (flags & CLIKA_RESULTS_TENSORS)
    append_tensors (json, results);
  g_string_append (json, "}\n");
}

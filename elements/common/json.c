/* The text is written directly. A JSON library would build a node for each of a tensor's million
 * numbers, and print a score with seventeen digits. */
#include "elements/common/json.h"

#include <math.h>

#include "elements/common/digits.h"

/* Decimals. */
enum {
  PIXELS = 1,
  SCORE = 4,
  RADIANS = 4,
  SECONDS = 6,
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
  append_separator (json);
  clika_append_integer (json, value);
}

/* Returns whether the number is still to be written. JSON has only finite ones. */
static gboolean
begin_number (GString *json, double value)
{
  append_separator (json);
  if (!isfinite (value))
    g_string_append (json, "null");
  return isfinite (value);
}

static void
append_decimal (GString *json, int decimals, double value)
{
  if (begin_number (json, value))
    clika_append_decimal (json, value, decimals);
}

static void
append_float (GString *json, float value)
{
  if (begin_number (json, value))
    clika_append_float (json, value);
}

static void
append_double (GString *json, double value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (begin_number (json, value))
    g_string_append (json, g_ascii_dtostr (text, sizeof text, value));
}

/* Leaves out a member whose @text is NULL. */
static void
append_text_member (GString *json, const char *key, const char *text)
{
  if (!text)
    return;
  append_item (json, key);
  append_string (json, text);
}

static void
append_integer_member (GString *json, const char *key, gint64 value)
{
  append_item (json, key);
  append_integer (json, value);
}

/* Leaves the object open. */
static void
begin_class (GString *json, const ClikaClass *category)
{
  append_text_member (json, "{\"label\":", category->label);
  if (category->index >= 0)
    append_integer_member (json, "\"class\":", category->index);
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
      append_float (json, ((const float *) data)[i]);
    } else if (type == CLIKA_TYPE_FLOAT64) {
      append_double (json, ((const double *) data)[i]);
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

    append_text_member (json, "{\"name\":", output->name);
    append_text_member (
        json, "\"dtype\":", clika_type_name (clika_tensor_get_element_type (output->tensor)));
    append_item (json, "\"shape\":[");
    for (guint axis = 0; axis < clika_tensor_get_rank (output->tensor); axis++)
      append_integer (json, clika_tensor_get_shape (output->tensor)[axis]);
    g_string_append (json, "],\"data\":");
    append_elements (json, output->tensor);
    g_string_append_c (json, '}');
  }
  g_string_append_c (json, ']');
}

static void
append_embedding (GString *json, const float *values, guint length)
{
  append_item (json, "\"embedding\":[");
  for (guint i = 0; i < length; i++)
    append_float (json, values[i]);
  g_string_append_c (json, ']');
}

/* What is said of a whole frame, of an object or of a stretch of sound alike. */
static void
append_findings (GString *json, const ClikaResults *results)
{
  ClikaResultsFlags flags = clika_results_get_flags (results);
  guint length;
  const float *embedding = clika_results_get_embedding (results, &length);

  if (flags & CLIKA_RESULTS_CLASSES)
    append_classes (json, results);
  if (embedding)
    append_embedding (json, embedding, length);
  append_text_member (json, "\"text\":", clika_results_get_text (results));
  if (flags & CLIKA_RESULTS_TENSORS)
    append_tensors (json, results);
}

static void
append_polygon (GString *json, const ClikaObject *object)
{
  append_item (json, "\"polygon\":[");
  for (guint i = 0; i < object->n_polygon; i++) {
    append_item (json, "[");
    append_decimal (json, PIXELS, object->polygon[i].x);
    append_decimal (json, PIXELS, object->polygon[i].y);
    g_string_append_c (json, ']');
  }
  g_string_append_c (json, ']');
}

static void
append_object (GString *json, const ClikaResults *results, const ClikaObject *object)
{
  begin_class (json, &object->category);
  append_box (json, object->oriented ? &object->unturned : &object->box);
  if (object->oriented) {
    append_item (json, "\"angle\":");
    append_decimal (json, RADIANS, object->angle);
  }
  if (object->parent)
    append_integer_member (json,
                           "\"parent\":", clika_results_find_object (results, object->parent));
  if (object->track)
    append_integer_member (json, "\"track\":", (gint64) object->track);
  if (object->predicted)
    append_item (json, "\"predicted\":true");
  if (object->n_keypoints > 0)
    append_keypoints (json, object);
  if (object->n_polygon > 0)
    append_polygon (json, object);
  if (object->findings)
    append_findings (json, object->findings);
  g_string_append_c (json, '}');
}

static void
append_objects (GString *json, const ClikaResults *results)
{
  append_item (json, "\"objects\":[");
  for (guint i = 0; i < clika_results_get_n_objects (results); i++)
    append_object (json, results, clika_results_get_object (results, i));
  g_string_append_c (json, ']');
}

static void
append_seconds (GString *json, const char *key, gint64 nanoseconds)
{
  append_item (json, key);
  append_decimal (json, SECONDS, (double) nanoseconds / GST_SECOND);
}

static void
append_events (GString *json, const ClikaResults *results, const char *snapshot)
{
  static const char *const types[] = {
      [CLIKA_EVENT_CROSS] = "cross", [CLIKA_EVENT_ENTER] = "enter", [CLIKA_EVENT_LEAVE] = "leave"};

  append_item (json, "\"events\":[");
  for (guint i = 0; i < clika_results_get_n_events (results); i++) {
    const ClikaEvent *event = clika_results_get_event (results, i);

    append_text_member (json, "{\"type\":", types[event->type]);
    append_text_member (json, "\"name\":", event->name);
    if (event->type == CLIKA_EVENT_CROSS)
      append_text_member (json, "\"direction\":", event->inwards ? "in" : "out");
    append_integer_member (json, "\"track\":", (gint64) event->track);
    append_text_member (json, "\"label\":", event->label);
    if (event->type == CLIKA_EVENT_LEAVE)
      append_seconds (json, "\"dwell\":", event->dwell);
    append_text_member (json, "\"snapshot\":", snapshot);
    g_string_append_c (json, '}');
  }
  g_string_append_c (json, ']');
}

static void
append_counts (GString *json, const ClikaResults *results)
{
  append_item (json, "\"counts\":{");
  for (guint i = 0; i < clika_results_get_n_counters (results); i++) {
    const ClikaCounter *counter = clika_results_get_counter (results, i);

    append_string (json, counter->name);
    g_string_append (json, ":{");
    append_integer_member (json, "\"in\":", (gint64) counter->in);
    append_integer_member (json, "\"out\":", (gint64) counter->out);
    if (counter->is_zone)
      append_integer_member (json, "\"occupancy\":", counter->occupancy);
    g_string_append_c (json, '}');
  }
  g_string_append_c (json, '}');
}

/* After a seek, the first buffer may begin before the segment does. The last may end after it. */
static void
append_stream_time (GString *json, const char *key, const GstSegment *segment, GstClockTime time)
{
  guint64 stream_time;

  if (segment->format == GST_FORMAT_TIME && GST_CLOCK_TIME_IS_VALID (time) &&
      gst_segment_to_stream_time_full (segment, GST_FORMAT_TIME, MAX (time, segment->start),
                                       &stream_time) > 0)
    append_seconds (json, key, (gint64) stream_time);
}

static void
append_segment (GString *json, const ClikaFrameStamp *stamp, const ClikaSegment *heard)
{
  append_item (json, "\"segment\":");
  append_text_member (json, "{\"label\":", heard->category.label);
  append_stream_time (json, "\"start\":", stamp->segment, MAX (heard->span.start, 0));
  append_stream_time (json, "\"end\":", stamp->segment, MAX (heard->span.end, 0));
  g_string_append_c (json, '}');
}

static void
append_stamp (GString *json, const ClikaFrameStamp *stamp, const ClikaResults *results)
{
  const ClikaSpan *span = clika_results_get_span (results);

  append_text_member (json, "\"stream\":", stamp->stream);
  append_stream_time (json, "\"pts\":", stamp->segment,
                      span ? (GstClockTime) MAX (span->start, 0) : stamp->pts);
  if (span)
    append_seconds (json, "\"duration\":", span->end - span->start);
  else
    append_integer_member (json, "\"frame\":", (gint64) stamp->frame);
  if (clika_results_get_width (results) > 0) {
    append_integer_member (json, "\"width\":", clika_results_get_width (results));
    append_integer_member (json, "\"height\":", clika_results_get_height (results));
  }
  if (stamp->captured) {
    g_autofree char *time = g_date_time_format (stamp->captured, "%Y-%m-%dT%H:%M:%S.%fZ");

    append_text_member (json, "\"time\":", time);
  }
}

void
clika_json_append_line (GString *json, const ClikaFrameStamp *stamp, const ClikaResults *results)
{
  ClikaResultsFlags flags = clika_results_get_flags (results);
  const ClikaSegment *heard = clika_results_get_segment (results);

  g_string_append_c (json, '{');
  append_stamp (json, stamp, results);
  if (flags & CLIKA_RESULTS_SKIPPED)
    append_item (json, "\"skipped\":true");
  if (flags & CLIKA_RESULTS_OBJECTS)
    append_objects (json, results);
  append_findings (json, results);
  if (heard && !heard->open)
    append_segment (json, stamp, heard);
  if (clika_results_get_n_events (results) > 0)
    append_events (json, results, stamp->snapshot);
  if (clika_results_get_n_counters (results) > 0)
    append_counts (json, results);
  g_string_append (json, "}\n");
}

/* Labels in YAML, as in Ultralytics' data sets, or in JSON, as in a hub's config.json. The events
 * are read one by one: loading the whole document would put no bound on its nesting. */
#include <yaml.h>

#include "engine/core/error.h"
#include "engine/describe/label-file.h"

#define MAX_DEPTH 32

typedef struct {
  yaml_parser_t parser;
  yaml_event_t event;
  int depth;
  GPtrArray *indices, *names;
} Reader;

static gboolean
opens (const yaml_event_t *event)
{
  return event->type == YAML_SEQUENCE_START_EVENT || event->type == YAML_MAPPING_START_EVENT;
}

static gboolean
closes (const yaml_event_t *event)
{
  return event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT;
}

static const char *
scalar (const Reader *reader)
{
  return reader->event.type == YAML_SCALAR_EVENT ? (char *) reader->event.data.scalar.value : NULL;
}

static gboolean
advance (Reader *reader, GError **error)
{
  yaml_event_delete (&reader->event);
  if (!yaml_parser_parse (&reader->parser, &reader->event))
    return CLIKA_FAIL (error, INVALID_ARGUMENT, "line %zu: %s",
                       reader->parser.problem_mark.line + 1, reader->parser.problem);
  reader->depth += opens (&reader->event) - closes (&reader->event);
  if (reader->depth > MAX_DEPTH)
    return CLIKA_FAIL (error, LIMIT_EXCEEDED, "it is nested more than %d deep", MAX_DEPTH);
  return TRUE;
}

/* Reads the list or dictionary that has just opened. */
static gboolean
read_names (Reader *reader, GError **error)
{
  const gboolean indexed = reader->event.type == YAML_MAPPING_START_EVENT;

  for (guint i = 0; advance (reader, error); i++) {
    if (closes (&reader->event))
      return TRUE;
    if (!scalar (reader))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "line %zu: a label must be plain text",
                         reader->event.start_mark.line + 1);
    g_ptr_array_add (indexed && i % 2 == 0 ? reader->indices : reader->names,
                     g_strdup (scalar (reader)));
  }
  return FALSE;
}

/* Reads the document's own dictionary: its list of names, or else its numbered entries. */
static gboolean
read_dictionary (Reader *reader, GError **error)
{
  while (advance (reader, error)) {
    if (closes (&reader->event))
      return reader->names->len > 0 ||
             CLIKA_FAIL (error, INVALID_ARGUMENT, "it has no list under 'names' or 'id2label'");
    if (!scalar (reader))
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "line %zu: a key must be plain text",
                         reader->event.start_mark.line + 1);

    g_autofree char *key = g_ascii_strdown (scalar (reader), -1);
    if (!advance (reader, error))
      return FALSE;
    if (opens (&reader->event) && (g_str_equal (key, "names") || g_str_equal (key, "id2label"))) {
      g_ptr_array_set_size (reader->indices, 0);
      g_ptr_array_set_size (reader->names, 0);
      return read_names (reader, error);
    }
    if (scalar (reader) && g_ascii_isdigit (key[0])) {
      g_ptr_array_add (reader->indices, g_steal_pointer (&key));
      g_ptr_array_add (reader->names, g_strdup (scalar (reader)));
    }
    while (reader->depth > 1)
      if (!advance (reader, error))
        return FALSE;
  }
  return FALSE;
}

static gboolean
read_document (Reader *reader, GError **error)
{
  while (advance (reader, error)) {
    if (reader->event.type == YAML_SEQUENCE_START_EVENT)
      return read_names (reader, error);
    if (reader->event.type == YAML_MAPPING_START_EVENT)
      return read_dictionary (reader, error);
    if (reader->event.type == YAML_STREAM_END_EVENT)
      return CLIKA_FAIL (error, INVALID_ARGUMENT, "it holds no list or dictionary");
  }
  return FALSE;
}

ClikaLabels *
clika_labels_parse_yaml (const char *text, guint n_classes, GError **error)
{
  g_autoptr (GPtrArray) indices = g_ptr_array_new_with_free_func (g_free);
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  Reader reader = {.indices = indices, .names = names};

  if (!yaml_parser_initialize (&reader.parser)) {
    (void) CLIKA_FAIL (error, OUT_OF_MEMORY, "no memory to read it");
    return NULL;
  }
  yaml_parser_set_input_string (&reader.parser, (const guchar *) text, strlen (text));
  const gboolean read = read_document (&reader, error);
  yaml_event_delete (&reader.event);
  yaml_parser_delete (&reader.parser);
  return read ? clika_labels_arrange (indices, names, n_classes, error) : NULL;
}

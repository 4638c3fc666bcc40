#include "engine/model/hub.h"

#include <math.h>
#include <string.h>

#include "engine/core/error.h"
#include "engine/core/text.h"

#define SUBFOLDER "onnx"
/* The largest are the vocabularies of multilingual models. */
#define MAX_JSON_MEGABYTES 64
/* json-glib recurses for each level. */
#define MAX_JSON_DEPTH 64

/* Lower is better. Of a model's variants, the one that lost least to rounding comes first. */
static guint
rank_file (const char *name)
{
  static const char *const patterns[] = {
      "model.onnx",           "encoder_model.onnx",
      "model_fp16.onnx",      "encoder_model_fp16.onnx",
      "model_quantized.onnx", "encoder_model_quantized.onnx",
      "model_*.onnx",         "encoder_model_*.onnx",
  };
  guint rank = 0;

  while (rank < G_N_ELEMENTS (patterns) && !g_pattern_match_simple (patterns[rank], name))
    rank++;
  return rank;
}

/* Leaves in @paths the ONNX files of the best rank so far. */
static void
list_best_files (const char *folder, GPtrArray *paths, guint *best_rank)
{
  g_autoptr (GDir) entries = g_dir_open (folder, 0, NULL);

  for (const char *name; entries && (name = g_dir_read_name (entries));) {
    guint rank = rank_file (name);

    if (!g_str_has_suffix (name, ".onnx") || rank > *best_rank)
      continue;
    if (rank < *best_rank)
      g_ptr_array_set_size (paths, 0);
    *best_rank = rank;
    g_ptr_array_add (paths, g_build_filename (folder, name, NULL));
  }
}

char *
clika_hub_find_model (const char *folder, GError **error)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  g_autofree char *subfolder = g_build_filename (folder, SUBFOLDER, NULL);
  guint best_rank = G_MAXUINT;

  list_best_files (folder, paths, &best_rank);
  list_best_files (subfolder, paths, &best_rank);
  if (paths->len == 1)
    return g_ptr_array_steal_index (paths, 0);

  g_autofree char *name = g_filename_display_name (folder);
  if (paths->len == 0)
    (void) CLIKA_FAIL (
        error, NOT_FOUND,
        "model \"%s\": it is a folder with no .onnx file, neither in it nor in " SUBFOLDER "/",
        name);
  else
    (void) CLIKA_FAIL (
        error, INVALID_ARGUMENT,
        "model \"%s\": it is a folder with %u .onnx files to choose from; name one of them", name,
        paths->len);
  return NULL;
}

static char *
find_file (const ClikaModel *model, const char *name)
{
  g_autofree char *model_path = g_canonicalize_filename (clika_model_get_path (model), NULL);
  g_autofree char *folder = g_path_get_dirname (model_path);
  g_autofree char *beside = g_build_filename (folder, name, NULL);

  if (g_file_test (beside, G_FILE_TEST_EXISTS) ||
      !g_str_has_suffix (folder, G_DIR_SEPARATOR_S SUBFOLDER))
    return g_steal_pointer (&beside);

  g_autofree char *parent = g_path_get_dirname (folder);
  return g_build_filename (parent, name, NULL);
}

/* Comments and single quotes, which json-glib accepts, could hide brackets, and are refused.
 * So is a second value after the first, which it would take in place of that one. */
static gboolean
is_plain (const char *text)
{
  gboolean in_string = FALSE;
  guint depth = 0, n_values = 0;

  for (gsize i = 0; text[i] && depth <= MAX_JSON_DEPTH; i++) {
    if (depth == 0 && !g_ascii_isspace (text[i]) && n_values++ > 0)
      return FALSE;
    if (in_string && text[i] == '\\' && text[i + 1])
      i++;
    else if (text[i] == '"')
      in_string = !in_string;
    else if (!in_string && (text[i] == '\'' || text[i] == '/' || text[i] == '#'))
      return FALSE;
    else if (!in_string && (text[i] == '[' || text[i] == '{'))
      depth++;
    else if (!in_string && (text[i] == ']' || text[i] == '}') && depth > 0)
      depth--;
  }
  return depth <= MAX_JSON_DEPTH;
}

static gboolean
parse_file (JsonParser *parser, const char *path, GError **error)
{
  g_autoptr (GError) cause = NULL;
  g_autofree char *text = clika_text_read (path, MAX_JSON_MEGABYTES, error);

  if (!text)
    return FALSE;
  if (!is_plain (text))
    return CLIKA_FAIL (error, INVALID_MODEL, "it is not one plain JSON object of at most %d levels",
                       MAX_JSON_DEPTH);
  if (!json_parser_load_from_data (parser, text, -1, &cause))
    return CLIKA_FAIL (error, INVALID_MODEL, "%s", cause->message);

  JsonNode *root = json_parser_get_root (parser);
  return (root && JSON_NODE_HOLDS_OBJECT (root)) ||
         CLIKA_FAIL (error, INVALID_MODEL, "it is not a JSON object");
}

JsonObject *
clika_hub_read (const ClikaModel *model, const char *name, GError **error)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  g_autofree char *path = find_file (model, name);

  if (parse_file (parser, path, error))
    return json_node_dup_object (json_parser_get_root (parser));

  g_autofree char *shown = g_filename_display_name (path);
  g_prefix_error (error, "\"%s\": ", shown);
  return NULL;
}

static JsonNode *
get_member (JsonObject *object, const char *name)
{
  return object ? json_object_get_member (object, name) : NULL;
}

static gboolean
holds (JsonNode *node, GType type)
{
  return node && json_node_get_value_type (node) == type;
}

JsonObject *
clika_json_object (JsonObject *object, const char *name)
{
  JsonNode *node = get_member (object, name);
  return holds (node, JSON_TYPE_OBJECT) ? json_node_get_object (node) : NULL;
}

JsonArray *
clika_json_array (JsonObject *object, const char *name)
{
  JsonNode *node = get_member (object, name);
  return holds (node, JSON_TYPE_ARRAY) ? json_node_get_array (node) : NULL;
}

const char *
clika_json_to_string (JsonNode *node, const char *fallback)
{
  return holds (node, G_TYPE_STRING) ? json_node_get_string (node) : fallback;
}

const char *
clika_json_string (JsonObject *object, const char *name, const char *fallback)
{
  return clika_json_to_string (get_member (object, name), fallback);
}

double
clika_json_to_number (JsonNode *node, double fallback)
{
  if (holds (node, G_TYPE_INT64) || holds (node, G_TYPE_DOUBLE))
    return json_node_get_double (node);

  /* A file that was edited by hand may have it in quotes. */
  const char *text = clika_json_to_string (node, "");
  char *end;
  double number = g_ascii_strtod (text, &end);
  return end > text && !*end && isfinite (number) ? number : fallback;
}

double
clika_json_number (JsonObject *object, const char *name, double fallback)
{
  return clika_json_to_number (get_member (object, name), fallback);
}

gint64
clika_json_index (JsonObject *object, const char *name, gint64 fallback)
{
  double number = clika_json_number (object, name, -1);
  return number >= 0 && number <= G_MAXINT ? (gint64) number : fallback;
}

gboolean
clika_json_boolean (JsonObject *object, const char *name, gboolean fallback)
{
  JsonNode *node = get_member (object, name);
  return holds (node, G_TYPE_BOOLEAN) ? json_node_get_boolean (node) : fallback;
}

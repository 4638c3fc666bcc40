/* A model's folder as a hub serves it: ONNX files, in it or in onnx/, and JSON files about them. */
#pragma once

#include <clika/model.h>
#include <json-glib/json-glib.h>

/* The ONNX file that stands for @folder: model.onnx, encoder_model.onnx, a variant of either such
 * as model_quantized.onnx, or else the only one. Free with g_free(). */
char *clika_hub_find_model (const char *folder, GError **error);

/* Reads the JSON object in the file @name of the folder that @model came from. Fails with
 * CLIKA_STATUS_NOT_FOUND when there is no such file. */
JsonObject *clika_hub_read (const ClikaModel *model, const char *name, GError **error);

/* A member of @object, which may be NULL. These give NULL or @fallback for one that is absent or of
 * another type. */
JsonObject *clika_json_object (JsonObject *object, const char *name);
JsonArray *clika_json_array (JsonObject *object, const char *name);
const char *clika_json_string (JsonObject *object, const char *name, const char *fallback);
double clika_json_number (JsonObject *object, const char *name, double fallback);
/* A number from 0 to G_MAXINT. */
gint64 clika_json_index (JsonObject *object, const char *name, gint64 fallback);
gboolean clika_json_boolean (JsonObject *object, const char *name, gboolean fallback);

/* @node may be NULL. */
const char *clika_json_to_string (JsonNode *node, const char *fallback);
double clika_json_to_number (JsonNode *node, double fallback);

#include "elements/infer/properties.h"

#include "elements/common/element.h"

static GType
register_precision_type (void)
{
  static const GEnumValue values[] = {
      {CLIKA_PRECISION_AUTO, "The fastest arithmetic within the error bounds", "auto"},
      {CLIKA_PRECISION_EXACT, "Float32 throughout", "exact"},
      {0},
  };

  return g_enum_register_static ("ClikaInferPrecision", values);
}

void
clika_properties_install (GObjectClass *object_class, guint first_id)
{
  GParamSpec *choosing[] = {
      g_param_spec_string ("model", NULL, "An ONNX file, or a folder as a hub serves it", NULL,
                           CLIKA_PARAM_LIVE),
      g_param_spec_string ("device", NULL, "Where the model runs: auto, cpu, cuda or cuda:N",
                           "auto", CLIKA_PARAM_AT_START),
      g_param_spec_enum ("precision", NULL, "The arithmetic that the model runs in",
                         register_precision_type (), CLIKA_PRECISION_AUTO, CLIKA_PARAM_AT_START),
      g_param_spec_uint ("threads", NULL, "The most cores to keep busy (0 = all that are allowed)",
                         0, 1024, 0, CLIKA_PARAM_AT_START),
      g_param_spec_uint ("batch", NULL,
                         "The most frames, regions or tiles to run together (0 = as many as is "
                         "fastest, 1 = no batches)",
                         0, CLIKA_MAX_BATCH, 0, CLIKA_PARAM_AT_START),
      g_param_spec_uint ("batch-wait", NULL, "The most milliseconds to wait for a batch to fill", 0,
                         CLIKA_MAX_BATCH_WAIT / G_TIME_SPAN_MILLISECOND, 0, CLIKA_PARAM_AT_START),
  };
  guint id = first_id;

  for (gsize i = 0; i < G_N_ELEMENTS (choosing); i++)
    g_object_class_install_property (object_class, id++, choosing[i]);
  ClikaSettingInfo info;
  for (guint i = 0; clika_setting_get_info (i, &info); i++)
    g_object_class_install_property (object_class, id++, clika_property_new_for_setting (&info));
}

static ClikaModel *
load_model (GHashTable *values, const char *device, GError **error)
{
  const GValue *model = g_hash_table_lookup (values, "model");
  const GValue *threads = g_hash_table_lookup (values, "threads");
  const GValue *precision = g_hash_table_lookup (values, "precision");
  const GValue *batch = g_hash_table_lookup (values, "batch");
  const GValue *wait = g_hash_table_lookup (values, "batch-wait");
  ClikaBatching batching = {batch ? g_value_get_uint (batch) : 0,
                            wait ? g_value_get_uint (wait) * G_TIME_SPAN_MILLISECOND : 0};
  const char *path = model ? g_value_get_string (model) : NULL;
  ClikaContextOptions options = {
      .device = device,
      .threads = threads ? g_value_get_uint (threads) : 0,
      .precision = precision ? g_value_get_enum (precision) : CLIKA_PRECISION_AUTO,
  };

  if (!path || !*path) {
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT,
                 "clikainfer has no model: set model= to the path of an ONNX file");
    return NULL;
  }
  g_autoptr (ClikaContext) context = clika_context_new (&options, error);
  g_autoptr (ClikaModel) loaded = context ? clika_model_load (context, path, error) : NULL;
  if (!loaded || !clika_model_set_batching (loaded, &batching, error))
    return NULL;
  clika_model_allow_direct_runs (loaded);
  return g_steal_pointer (&loaded);
}

static const char *
get_device (GHashTable *values)
{
  const GValue *device = g_hash_table_lookup (values, "device");

  return device ? g_value_get_string (device) : NULL;
}

ClikaModel *
clika_properties_load_model (GHashTable *values, GError **error)
{
  return load_model (values, get_device (values), error);
}

/* Whether "auto" has put @model on a GPU, which shows in the context for it being the CPU's. */
static gboolean
was_offloaded (GHashTable *values, const ClikaModel *model)
{
  g_autoptr (ClikaContext) asked =
      clika_context_new (&(ClikaContextOptions){.device = get_device (values)}, NULL);

  return clika_model_get_gpu (model) >= 0 &&
         g_strcmp0 (clika_context_get_device (asked), "cpu") == 0;
}

ClikaHandler *
clika_properties_open (GHashTable *values, GstPad *sink_pad, GError **error)
{
  g_autoptr (ClikaModel) model = clika_properties_load_model (values, error);
  if (!model)
    return NULL;

  g_autoptr (GHashTable) texts = clika_properties_to_settings (values);
  g_autoptr (GError) failure = NULL;
  ClikaHandler *handler =
      clika_handler_open (&(ClikaHandlerSource){model, texts, sink_pad}, &failure);
  if (handler)
    return handler;
  if (!g_error_matches (failure, CLIKA_ERROR, CLIKA_STATUS_OUT_OF_MEMORY) ||
      !was_offloaded (values, model)) {
    g_propagate_error (error, g_steal_pointer (&failure));
    return NULL;
  }

  g_autoptr (ClikaModel) on_cpu = load_model (values, "cpu", error);
  return on_cpu ? clika_handler_open (&(ClikaHandlerSource){on_cpu, texts, sink_pad}, error) : NULL;
}

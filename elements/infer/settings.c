#include "elements/infer/settings.h"

#include "elements/common/element.h"

/* A number that leaves the choice to the description. */
#define UNSET (-1)

struct ClikaSettings {
  GMutex lock;
  GHashTable *values; /* from a property's name to its GValue, if it was set */
  ClikaAnalyzer *analyzer;
};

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

static GParamSpec *
new_describing_property (const ClikaSettingInfo *info)
{
  GParamFlags flags = info->live ? CLIKA_PARAM_LIVE : CLIKA_PARAM_AT_START;

  if (info->form == CLIKA_SETTING_TEXT)
    return g_param_spec_string (info->name, NULL, info->about, NULL, flags);

  g_autofree char *blurb = g_strconcat (info->about, " (-1 = default)", NULL);
  flags &= ~G_PARAM_STATIC_BLURB;
  if (info->form == CLIKA_SETTING_COUNT)
    return g_param_spec_int (info->name, NULL, blurb, UNSET, G_MAXINT, UNSET, flags);
  return g_param_spec_double (info->name, NULL, blurb, UNSET, info->maximum, UNSET, flags);
}

void
clika_settings_install_properties (GObjectClass *object_class, guint first_id)
{
  GParamSpec *choosing[] = {
      g_param_spec_string ("model", NULL, "The path of an ONNX file", NULL, CLIKA_PARAM_AT_START),
      g_param_spec_string ("device", NULL, "Where the model runs: auto, cpu, cuda or cuda:N",
                           "auto", CLIKA_PARAM_AT_START),
      g_param_spec_enum ("precision", NULL, "The arithmetic that the model runs in",
                         register_precision_type (), CLIKA_PRECISION_AUTO, CLIKA_PARAM_AT_START),
      g_param_spec_uint ("threads", NULL, "The most cores to keep busy (0 = all that are allowed)",
                         0, 1024, 0, CLIKA_PARAM_AT_START),
  };
  guint id = first_id;

  for (gsize i = 0; i < G_N_ELEMENTS (choosing); i++)
    g_object_class_install_property (object_class, id++, choosing[i]);
  ClikaSettingInfo info;
  for (guint i = 0; clika_setting_get_info (i, &info); i++)
    g_object_class_install_property (object_class, id++, new_describing_property (&info));
}

static void
free_value (gpointer value)
{
  g_boxed_free (G_TYPE_VALUE, value);
}

ClikaSettings *
clika_settings_new (void)
{
  ClikaSettings *settings = g_new0 (ClikaSettings, 1);

  g_mutex_init (&settings->lock);
  settings->values = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, free_value);
  return settings;
}

void
clika_settings_free (ClikaSettings *settings)
{
  clika_settings_stop (settings);
  g_hash_table_unref (settings->values);
  g_mutex_clear (&settings->lock);
  g_free (settings);
}

/* NULL for a value that leaves the choice to the description. */
static char *
value_to_text (const GValue *value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];

  if (G_VALUE_HOLDS_STRING (value))
    return g_value_dup_string (value);

  double number = G_VALUE_HOLDS_INT (value) ? g_value_get_int (value) : g_value_get_double (value);
  return number == UNSET ? NULL : g_strdup (g_ascii_formatd (text, sizeof text, "%.10g", number));
}

gboolean
clika_settings_set (ClikaSettings *settings, const GParamSpec *spec, const GValue *value,
                    GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);

  if (settings->analyzer && spec->flags & GST_PARAM_MUTABLE_PLAYING) {
    g_autofree char *text = value_to_text (value);

    if (!clika_analyzer_set (settings->analyzer, spec->name, text, error))
      return FALSE;
  }
  g_hash_table_insert (settings->values, (gpointer) spec->name, g_boxed_copy (G_TYPE_VALUE, value));
  return TRUE;
}

void
clika_settings_get (ClikaSettings *settings, GParamSpec *spec, GValue *value)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);
  const GValue *stored = g_hash_table_lookup (settings->values, spec->name);

  g_value_copy (stored ? stored : g_param_spec_get_default_value (spec), value);
}

static ClikaModel *
load_model (GHashTable *values, GError **error)
{
  const GValue *model = g_hash_table_lookup (values, "model");
  const GValue *device = g_hash_table_lookup (values, "device");
  const GValue *threads = g_hash_table_lookup (values, "threads");
  const GValue *precision = g_hash_table_lookup (values, "precision");
  const char *path = model ? g_value_get_string (model) : NULL;
  ClikaContextOptions options = {
      .device = device ? g_value_get_string (device) : NULL,
      .threads = threads ? g_value_get_uint (threads) : 0,
      .precision = precision ? g_value_get_enum (precision) : CLIKA_PRECISION_AUTO,
  };

  if (!path || !*path) {
    g_set_error (error, CLIKA_ERROR, CLIKA_STATUS_INVALID_ARGUMENT,
                 "clikainfer has no model: set model= to the path of an ONNX file");
    return NULL;
  }
  g_autoptr (ClikaContext) context = clika_context_new (&options, error);
  return context ? clika_model_load (context, path, error) : NULL;
}

ClikaAnalyzer *
clika_settings_start (ClikaSettings *settings, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);
  g_autoptr (ClikaModel) model = load_model (settings->values, error);
  if (!model)
    return NULL;

  g_autoptr (GHashTable) texts = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  ClikaSettingInfo info;
  for (guint i = 0; clika_setting_get_info (i, &info); i++) {
    const GValue *value = g_hash_table_lookup (settings->values, info.name);
    char *text = value ? value_to_text (value) : NULL;

    if (text)
      g_hash_table_insert (texts, (gpointer) info.name, text);
  }
  settings->analyzer = clika_analyzer_new (model, texts, error);
  return settings->analyzer;
}

void
clika_settings_stop (ClikaSettings *settings)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&settings->lock);

  g_clear_pointer (&settings->analyzer, clika_analyzer_unref);
}

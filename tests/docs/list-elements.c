/* list-elements PLUGIN: prints the pads and the properties of a plugin's elements, a line for each,
 * with tabs between these fields:
 *
 *   pad       ELEMENT NAME CAPS
 *   property  ELEMENT NAME TYPE ACCESS DEFAULT RANGE BLURB, then "NICK: MEANING" for each value */
#include <gst/gst.h>

static const char *
describe_access (const GParamSpec *spec)
{
  if (!(spec->flags & G_PARAM_WRITABLE))
    return "read";
  return spec->flags & GST_PARAM_MUTABLE_PLAYING ? "playing" : "ready";
}

static void
print_range (GParamSpec *spec)
{
  if (G_IS_PARAM_SPEC_UINT (spec))
    g_print ("%u to %u", G_PARAM_SPEC_UINT (spec)->minimum, G_PARAM_SPEC_UINT (spec)->maximum);
  if (G_IS_PARAM_SPEC_INT (spec))
    g_print ("%d to %d", G_PARAM_SPEC_INT (spec)->minimum, G_PARAM_SPEC_INT (spec)->maximum);
  if (G_IS_PARAM_SPEC_DOUBLE (spec))
    g_print ("%g to %g", G_PARAM_SPEC_DOUBLE (spec)->minimum, G_PARAM_SPEC_DOUBLE (spec)->maximum);
}

static void
print_values (GParamSpec *spec)
{
  if (G_IS_PARAM_SPEC_ENUM (spec))
    for (const GEnumValue *one = G_PARAM_SPEC_ENUM (spec)->enum_class->values; one->value_nick;
         one++)
      g_print ("\t%s: %s", one->value_nick, one->value_name);
  if (G_IS_PARAM_SPEC_FLAGS (spec))
    for (const GFlagsValue *one = G_PARAM_SPEC_FLAGS (spec)->flags_class->values; one->value_nick;
         one++)
      g_print ("\t%s: %s", one->value_nick, one->value_name);
}

static char *
describe_default (GParamSpec *spec)
{
  const GValue *value = g_param_spec_get_default_value (spec);

  if (!(spec->flags & G_PARAM_WRITABLE))
    return NULL;
  if (G_VALUE_HOLDS_FLAGS (value) &&
      g_value_get_flags (value) == G_PARAM_SPEC_FLAGS (spec)->flags_class->mask)
    return g_strdup ("all");
  return G_VALUE_HOLDS_STRING (value) ? g_value_dup_string (value) : gst_value_serialize (value);
}

static void
print_property (const char *element, GParamSpec *spec)
{
  g_autofree char *text = describe_default (spec);

  g_print ("property\t%s\t%s\t%s\t%s\t%s\t", element, spec->name,
           g_type_name (G_TYPE_FUNDAMENTAL (spec->value_type)), describe_access (spec),
           text ? text : "");
  print_range (spec);
  g_print ("\t%s", g_param_spec_get_blurb (spec));
  print_values (spec);
  g_print ("\n");
}

static void
print_element (gpointer factory, G_GNUC_UNUSED gpointer unused)
{
  const char *name = GST_OBJECT_NAME (factory);
  GObjectClass *klass = g_type_class_ref (gst_element_factory_get_element_type (factory));
  guint count;
  g_autofree GParamSpec **specs = g_object_class_list_properties (klass, &count);

  for (const GList *at = gst_element_factory_get_static_pad_templates (factory); at;
       at = at->next) {
    const GstStaticPadTemplate *pad = at->data;

    g_print ("pad\t%s\t%s\t%s\n", name, pad->name_template, pad->static_caps.string);
  }
  for (guint i = 0; i < count; i++)
    if (g_str_has_prefix (g_type_name (specs[i]->owner_type), "Clika"))
      print_property (name, specs[i]);
  g_type_class_unref (klass);
}

static gboolean
is_element_of (GstPluginFeature *feature, gpointer plugin)
{
  return GST_IS_ELEMENT_FACTORY (feature) &&
         !g_strcmp0 (gst_plugin_feature_get_plugin_name (feature), gst_plugin_get_name (plugin));
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init (NULL, NULL);
  g_autoptr (GstPlugin) plugin = argc == 2 ? gst_plugin_load_file (argv[1], &error) : NULL;
  if (!plugin) {
    g_printerr ("%s\n", error ? error->message : "usage: list-elements PLUGIN");
    return 1;
  }

  GList *factories =
      gst_registry_feature_filter (gst_registry_get (), is_element_of, FALSE, plugin);
  g_list_foreach (factories, print_element, NULL);
  gst_plugin_feature_list_free (factories);
  return 0;
}

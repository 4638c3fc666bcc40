#define GST_USE_UNSTABLE_API
#include "plugin/tracer.h"

#define CLIKA_TYPE_TRACER (clika_tracer_get_type ())
G_DECLARE_FINAL_TYPE (ClikaTracer, clika_tracer, CLIKA, TRACER, GstTracer)

struct _ClikaTracer {
  GstTracer parent;
};

G_DEFINE_FINAL_TYPE (ClikaTracer, clika_tracer, GST_TYPE_TRACER)

/* An element's stats as they were at its last buffer. */
static G_DEFINE_QUARK (clika_tracer_before, before);

static GstTracerRecord *record;

/* NULL for any other element. */
static GstStructure *
get_stats (gpointer element)
{
  GstStructure *stats = NULL;

  if (element && g_str_equal (G_OBJECT_TYPE_NAME (element), "ClikaInfer"))
    g_object_get (element, "stats", &stats, NULL);
  return stats;
}

/* @stats may be NULL. */
static guint64
get_count (const GstStructure *stats, const char *name)
{
  return stats ? g_value_get_uint64 (gst_structure_get_value (stats, name)) : 0;
}

static double
get_number (const GstStructure *stats, const char *name)
{
  return stats ? g_value_get_double (gst_structure_get_value (stats, name)) : 0;
}

static guint64
get_gained_time (const GstStructure *stats, const GstStructure *before, const char *name)
{
  return (guint64) (MAX (get_number (stats, name) - get_number (before, name), 0) * GST_SECOND);
}

static void
trace_buffer (GstTracer *tracer G_GNUC_UNUSED, GstClockTime time, GstPad *pad, GstBuffer *buffer)
{
  GstStructure *stats = get_stats (GST_PAD_PARENT (pad));
  if (!stats)
    return;

  GObject *element = G_OBJECT (GST_PAD_PARENT (pad));
  const GstStructure *before = g_object_get_qdata (element, before_quark ());
  gboolean skipped = get_count (stats, "skips") > get_count (before, "skips");

  gst_tracer_record_log (record, GST_OBJECT_NAME (element), time, GST_BUFFER_PTS (buffer), skipped,
                         skipped ? 0 : get_count (stats, "last-batch"),
                         get_gained_time (stats, before, "waiting-seconds"),
                         get_gained_time (stats, before, "inference-seconds"),
                         get_gained_time (stats, before, "decoding-seconds"),
                         get_count (stats, "bytes-copied") - get_count (before, "bytes-copied"));
  g_object_set_qdata_full (element, before_quark (), stats, (GDestroyNotify) gst_structure_free);
}

static void
print_totals (GstTracer *tracer G_GNUC_UNUSED, GstClockTime time G_GNUC_UNUSED, GstElement *element,
              GstStateChange transition)
{
  g_autoptr (GstStructure) stats =
      transition == GST_STATE_CHANGE_PAUSED_TO_READY ? get_stats (element) : NULL;
  if (!stats)
    return;

  static const char *const counts[] = {"frames",           "skips",       "drops", "bytes-uploaded",
                                       "bytes-downloaded", "bytes-copied"};
  static const char *const stages[] = {"waiting", "inference", "running", "decoding"};
  guint64 frames = get_count (stats, "frames"), skips = get_count (stats, "skips");
  char number[G_ASCII_DTOSTR_BUF_SIZE];
  g_autoptr (GString) line = g_string_new (NULL);

  g_string_printf (line, "clika: %s on %s:", GST_OBJECT_NAME (element),
                   gst_structure_get_string (stats, "device"));
  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++)
    g_string_append_printf (line, " %s=%" G_GUINT64_FORMAT, counts[i],
                            get_count (stats, counts[i]));
  g_string_append_printf (
      line, " mean-batch=%s",
      g_ascii_formatd (number, sizeof number, "%.2f", get_number (stats, "mean-batch")));
  for (gsize i = 0; i < G_N_ELEMENTS (stages); i++) {
    g_autofree char *name = g_strconcat (stages[i], "-seconds", NULL);
    double each = get_number (stats, name) * 1000 / (double) MAX (frames - skips, 1);

    g_string_append_printf (line, " %s-ms=%s", stages[i],
                            g_ascii_formatd (number, sizeof number, "%.3f", each));
  }
  g_printerr ("%s\n", line->str);
  g_object_set_qdata (G_OBJECT (element), before_quark (), NULL);
}

static void
clika_tracer_init (ClikaTracer *self)
{
  gst_tracing_register_hook (GST_TRACER (self), "pad-push-pre", G_CALLBACK (trace_buffer));
  gst_tracing_register_hook (GST_TRACER (self), "element-change-state-post",
                             G_CALLBACK (print_totals));
}

#define FIELD(name, type, about)                                                                   \
  name, GST_TYPE_STRUCTURE,                                                                        \
      gst_structure_new ("value", "type", G_TYPE_GTYPE, type, "description", G_TYPE_STRING, about, \
                         NULL)

static void
clika_tracer_class_init (ClikaTracerClass *klass G_GNUC_UNUSED)
{
  record = gst_tracer_record_new (
      "clika.class", FIELD ("element", G_TYPE_STRING, "The clikainfer"),
      FIELD ("ts", G_TYPE_UINT64, "When the buffer left"),
      FIELD ("pts", G_TYPE_UINT64, "Its time stamp"),
      FIELD ("skipped", G_TYPE_BOOLEAN, "Whether the model left it out"),
      FIELD ("batch", G_TYPE_UINT64, "The size of the element's latest batch"),
      FIELD ("waiting", G_TYPE_UINT64, "Nanoseconds behind earlier buffers"),
      FIELD ("inference", G_TYPE_UINT64, "Nanoseconds from submission to the model's outputs"),
      FIELD ("decoding", G_TYPE_UINT64, "Nanoseconds from those to results"),
      FIELD ("bytes-copied", G_TYPE_UINT64, "Of its payload"), NULL);
  GST_OBJECT_FLAG_SET (record, GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

/* `gst-inspect-1.0 clika` would show a tracer of that name in place of the plugin, so there is one
 * only while it is asked for. Otherwise a feature of another kind holds the name: newer scanners
 * hide GST_TRACERS from us, and that feature gets us loaded into the process that asks. */
gboolean
clika_tracer_register (GstPlugin *plugin)
{
  static const char name[] = "clika";
  const char *asked = g_getenv ("GST_TRACERS");

  gst_plugin_add_dependency_simple (plugin, "GST_TRACERS", NULL, NULL,
                                    GST_PLUGIN_DEPENDENCY_FLAG_NONE);
  if (!asked || !strstr (asked, name))
    return gst_dynamic_type_register (plugin, g_pointer_type_register_static (name));

  g_autoptr (GstPluginFeature) holder = gst_registry_lookup_feature (gst_registry_get (), name);
  if (holder)
    gst_registry_remove_feature (gst_registry_get (), holder);
  return gst_tracer_register (plugin, name, CLIKA_TYPE_TRACER);
}

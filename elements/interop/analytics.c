#include "elements/interop/analytics.h"

#include <gmodule.h>

#define ENTRY(field, name)                 \
  {                                        \
    name, offsetof (ClikaAnalytics, field) \
  }

static const struct {
  const char *name;
  gsize offset;
} entries[] = {
    ENTRY (get_relations, "gst_buffer_get_analytics_relation_meta"),
    ENTRY (add_relations, "gst_buffer_add_analytics_relation_meta_full"),
    ENTRY (iterate, "gst_analytics_relation_meta_iterate"),
    ENTRY (relate, "gst_analytics_relation_meta_set_relation"),
    ENTRY (get_related, "gst_analytics_relation_meta_get_direct_related"),
    ENTRY (detection_type, "gst_analytics_od_mtd_get_mtd_type"),
    ENTRY (add_detection, "gst_analytics_relation_meta_add_od_mtd"),
    ENTRY (get_detection, "gst_analytics_relation_meta_get_od_mtd"),
    ENTRY (get_box, "gst_analytics_od_mtd_get_location"),
    ENTRY (get_label, "gst_analytics_od_mtd_get_obj_type"),
    ENTRY (add_classes, "gst_analytics_relation_meta_add_cls_mtd"),
    ENTRY (track_type, "gst_analytics_tracking_mtd_get_mtd_type"),
    ENTRY (add_track, "gst_analytics_relation_meta_add_tracking_mtd"),
    ENTRY (get_track, "gst_analytics_tracking_mtd_get_info"),
    ENTRY (add_turned_detection, "gst_analytics_relation_meta_add_oriented_od_mtd"),
    ENTRY (add_tensor_meta, "gst_buffer_add_tensor_meta"),
    ENTRY (set_tensors, "gst_tensor_meta_set"),
    ENTRY (new_tensor, "gst_tensor_new_simple"),
};

static gpointer
open_library (gpointer data)
{
  guint major, minor, micro, nano;

  /* One that is found beside an older GStreamer belongs to another installation. */
  gst_version (&major, &minor, &micro, &nano);
  GModule *module =
      minor >= 24 ? g_module_open ("libgstanalytics-1.0.so.0", G_MODULE_BIND_LOCAL) : NULL;
  if (!module)
    return NULL;

  g_module_make_resident (module);
  for (gsize i = 0; i < G_N_ELEMENTS (entries); i++)
    if (!g_module_symbol (module, entries[i].name, G_STRUCT_MEMBER_P (data, entries[i].offset)) &&
        entries[i].offset < offsetof (ClikaAnalytics, add_turned_detection))
      return NULL;
  return data;
}

const ClikaAnalytics *
clika_analytics_get (void)
{
  static GOnce once = G_ONCE_INIT;
  static ClikaAnalytics analytics;

  return g_once (&once, open_library, &analytics);
}

#include <math.h>

#include "elements/interop/analytics.h"
#include "elements/interop/regions.h"

enum {
  /* The GstAnalytics meta grows with the square of its entries. */
  MOST_DETECTIONS = 300,
  MOST_CLASSES = 5,
  BYTES_IN_ENTRY = 96,
};

typedef struct {
  GstBuffer *buffer;
  const ClikaResults *results;
  const ClikaAnalytics *analytics;
  ClikaRelations *relations;              /* or NULL */
  GstVideoRegionOfInterestMeta **regions; /* for each object */
  int next_region_id;
} Export;

guint
clika_region_get_object_id (GstVideoRegionOfInterestMeta *region)
{
  const GstStructure *detection = gst_video_region_of_interest_meta_get_param (region, "detection");
  guint id;

  return detection && gst_structure_get_uint (detection, CLIKA_OBJECT_ID_FIELD, &id) ? id : 0;
}

void
clika_region_set_object (GstVideoRegionOfInterestMeta *region, const ClikaObject *object,
                         const ClikaResults *results)
{
  GstStructure *detection = gst_video_region_of_interest_meta_get_param (region, "detection");
  const double width = clika_results_get_width (results),
               height = clika_results_get_height (results);
  const ClikaBox *box = &object->box;

  if (!detection) {
    detection = gst_structure_new (
        "detection", "confidence", G_TYPE_DOUBLE, (double) object->category.score, "label_id",
        G_TYPE_INT, object->category.index, "x_min", G_TYPE_DOUBLE, box->x / width, "x_max",
        G_TYPE_DOUBLE, (box->x + box->width) / width, "y_min", G_TYPE_DOUBLE, box->y / height,
        "y_max", G_TYPE_DOUBLE, (box->y + box->height) / height, NULL);
    gst_video_region_of_interest_meta_add_param (region, detection);
  }
  gst_structure_set (detection, CLIKA_OBJECT_ID_FIELD, G_TYPE_UINT, object->id, NULL);
}

static GstVideoRectangle
round_box (const ClikaBox *box)
{
  const int x = (int) lroundf (box->x), y = (int) lroundf (box->y);

  return (GstVideoRectangle){x, y, MAX ((int) lroundf (box->x + box->width) - x, 1),
                             MAX ((int) lroundf (box->y + box->height) - y, 1)};
}

static int
add_detection (const Export *export, const ClikaObject *object, GQuark label)
{
  const ClikaAnalytics *analytics = export->analytics;
  const gboolean turned = object->oriented && analytics->add_turned_detection;
  const GstVideoRectangle box = round_box (turned ? &object->unturned : &object->box);
  ClikaMtd detection;

  if (turned)
    analytics->add_turned_detection (export->relations, label, box.x, box.y, box.w, box.h,
                                     object->angle, object->category.score, &detection);
  else
    analytics->add_detection (export->relations, label, box.x, box.y, box.w, box.h,
                              object->category.score, &detection);
  return (int) detection.id;
}

static GstVideoRegionOfInterestMeta *
add_region (Export *export, const ClikaObject *object, gboolean with_detection)
{
  const GQuark label = g_quark_from_string (object->category.label);
  GstVideoRectangle box = round_box (&object->box);
  const int parent =
      object->parent ? clika_results_find_object (export->results, object->parent) : -1;

  box.x = MIN (box.x, clika_results_get_width (export->results) - box.w);
  box.y = MIN (box.y, clika_results_get_height (export->results) - box.h);
  GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta_id (
      export->buffer, label, box.x, box.y, box.w, box.h);
  region->id = with_detection ? add_detection (export, object, label) : export->next_region_id;
  region->parent_id = parent >= 0 ? export->regions[parent]->id : -1;
  export->next_region_id = MAX (export->next_region_id, region->id + 1);
  clika_region_set_object (region, object, export->results);

  if (with_detection && parent >= 0) {
    export->analytics->relate (export->relations, CLIKA_RELATION_IS_PART_OF, region->id,
                               region->parent_id);
    export->analytics->relate (export->relations, CLIKA_RELATION_CONTAIN, region->parent_id,
                               region->id);
  }
  return region;
}

/* The classes from @first on. Returns the entry's id. */
static guint
add_classes (const Export *export, const ClikaResults *results, guint first)
{
  const guint count = MIN (clika_results_get_n_classes (results) - first, MOST_CLASSES);
  float scores[MOST_CLASSES];
  GQuark labels[MOST_CLASSES];
  ClikaMtd classes;

  for (guint i = 0; i < count; i++) {
    scores[i] = clika_results_get_class (results, first + i)->score;
    labels[i] = g_quark_from_string (clika_results_get_class (results, first + i)->label);
  }
  export->analytics->add_classes (export->relations, count, scores, labels, &classes);
  return classes.id;
}

static void
export_track (const Export *export, const ClikaObject *object, GstVideoRegionOfInterestMeta *region,
              gboolean has_detection)
{
  ClikaMtd track;

  if (!object->track || gst_video_region_of_interest_meta_get_param (region, "object_id"))
    return;
  gst_video_region_of_interest_meta_add_param (
      region,
      gst_structure_new ("object_id", "id", G_TYPE_INT, (int) (object->track & G_MAXINT), NULL));
  if (has_detection &&
      export->analytics->add_track (export->relations, object->track, GST_CLOCK_TIME_NONE, &track))
    export->analytics->relate (export->relations, CLIKA_RELATION_RELATE_TO, region->id, track.id);
}

static void
export_findings (const Export *export, const ClikaObject *object,
                 GstVideoRegionOfInterestMeta *region, gboolean has_detection)
{
  const ClikaClass *top = object->findings ? clika_results_get_class (object->findings, 0) : NULL;

  if (!top || gst_video_region_of_interest_meta_get_param (region, "classification"))
    return;
  gst_video_region_of_interest_meta_add_param (
      region, gst_structure_new ("classification", "label", G_TYPE_STRING, top->label, "label_id",
                                 G_TYPE_INT, top->index, "confidence", G_TYPE_DOUBLE,
                                 (double) top->score, NULL));
  if (has_detection)
    export->analytics->relate (export->relations, CLIKA_RELATION_RELATE_TO, region->id,
                               add_classes (export, object->findings, 0));
}

/* Marks in export->regions the objects that have one. */
static void
find_regions (Export *export)
{
  GstVideoRegionOfInterestMeta *region;

  for (gpointer state = NULL; (region = clika_buffer_next_region (export->buffer, &state));) {
    const int index =
        clika_results_find_object (export->results, clika_region_get_object_id (region));

    if (index >= 0)
      export->regions[index] = region;
    export->next_region_id = MAX (export->next_region_id, MIN (region->id, G_MAXINT / 2) + 1);
  }
}

static void
open_relations (Export *export, guint n_objects)
{
  const gsize n_entries = 2 * MIN (n_objects, MOST_DETECTIONS) + 1;
  ClikaRelationsRoom room = {n_entries, n_entries * BYTES_IN_ENTRY};

  export->analytics = clika_analytics_get ();
  if (export->analytics)
    export->relations = export->analytics->get_relations (export->buffer);
  if (export->analytics && !export->relations)
    export->relations = export->analytics->add_relations (export->buffer, &room);
  /* It would come back from the pool empty, as if another's detector had found nothing. */
  if (export->relations)
    GST_META_FLAG_UNSET (export->relations, GST_META_FLAG_POOLED);
}

static void
tell_others (GstBuffer *buffer, const ClikaResults *results)
{
  const guint n_objects = clika_results_get_n_objects (results);
  const GstVideoInfo size = {.width = clika_results_get_width (results),
                             .height = clika_results_get_height (results)};
  g_autoptr (ClikaResults) earlier = clika_buffer_get_results (buffer, &size);
  const guint n_old_classes = earlier ? clika_results_get_n_classes (earlier) : 0;
  const gboolean has_new_classes = clika_results_get_n_classes (results) > n_old_classes;

  if (n_objects == 0 && !has_new_classes)
    return;

  g_autofree GstVideoRegionOfInterestMeta **regions =
      g_new0 (GstVideoRegionOfInterestMeta *, n_objects);
  Export export = {.buffer = buffer, .results = results, .regions = regions};
  find_regions (&export);
  open_relations (&export, n_objects);
  for (guint i = 0; i < n_objects; i++) {
    const ClikaObject *object = clika_results_get_object (results, i);
    gboolean has_detection = export.relations && i < MOST_DETECTIONS;
    ClikaMtd detection;

    if (!regions[i])
      regions[i] = add_region (&export, object, has_detection);
    else if (has_detection)
      has_detection =
          export.analytics->get_detection (export.relations, regions[i]->id, &detection);
    export_track (&export, object, regions[i], has_detection);
    export_findings (&export, object, regions[i], has_detection);
  }
  if (export.relations && has_new_classes)
    add_classes (&export, results, n_old_classes);
}

void
clika_export_results (GstBuffer *buffer, ClikaResults *results)
{
  tell_others (buffer, results);
  clika_buffer_set_results (buffer, results);
}

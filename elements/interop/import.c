#include "elements/interop/analytics.h"
#include "elements/interop/regions.h"

static ClikaRelations *
get_relations (GstBuffer *buffer)
{
  return clika_analytics_get () ? clika_analytics_get ()->get_relations (buffer) : NULL;
}

static guint
count_entries (ClikaRelations *relations, guintptr type)
{
  guint count = 0;
  ClikaMtd entry;

  for (gpointer state = NULL; clika_analytics_get ()->iterate (relations, &state, type, &entry);)
    count++;
  return count;
}

/* 0 for none. GstAnalytics trackers count from 0. */
static guint64
get_track (GstVideoRegionOfInterestMeta *region, ClikaRelations *relations)
{
  const GstStructure *parameters =
      gst_video_region_of_interest_meta_get_param (region, "object_id");
  const ClikaAnalytics *analytics = clika_analytics_get ();
  GstClockTime first_seen, last_seen;
  gpointer state = NULL;
  gboolean lost;
  ClikaMtd track;
  guint64 id;
  int number;

  if (parameters && gst_structure_get_int (parameters, "id", &number) && number > 0)
    return number;
  if (relations && analytics->get_detection (relations, region->id, &track) &&
      analytics->get_related (relations, region->id, CLIKA_RELATION_RELATE_TO,
                              analytics->track_type (), &state, &track) &&
      analytics->get_track (&track, &id, &first_seen, &last_seen, &lost))
    return id + 1;
  return 0;
}

gboolean
clika_import_is_due (GstBuffer *buffer, const GstVideoInfo *info)
{
  g_autoptr (ClikaResults) results = clika_buffer_get_results (buffer, info);
  ClikaRelations *relations = get_relations (buffer);
  GstVideoRegionOfInterestMeta *region;
  guint n_regions = 0;

  /* A decoder that found nothing leaves an empty meta, which is an answer too. */
  if (relations && !results &&
      count_entries (relations, clika_analytics_get ()->detection_type ()) == 0)
    return TRUE;
  for (gpointer state = NULL; (region = clika_buffer_next_region (buffer, &state)); n_regions++) {
    const guint id = clika_region_get_object_id (region);
    const int index = results ? clika_results_find_object (results, id) : -1;

    if (id == 0 || (index >= 0 && !clika_results_get_object (results, index)->track &&
                    get_track (region, relations)))
      return TRUE;
  }
  return relations &&
         count_entries (relations, clika_analytics_get ()->detection_type ()) > n_regions;
}

/* A crop drops the regions that it cuts, and keeps their detections. Takes the object that a
 * detection stands for out of @orphans, which are those without a region. */
static const ClikaObject *
adopt (GPtrArray *orphans, const char *label, float score)
{
  for (guint i = 0; i < orphans->len; i++) {
    const ClikaObject *object = orphans->pdata[i];

    if (object->category.score == score && g_strcmp0 (object->category.label, label) == 0)
      return g_ptr_array_steal_index (orphans, i);
  }
  return NULL;
}

static GPtrArray *
list_orphans (GstBuffer *buffer, const ClikaResults *own)
{
  g_autoptr (GHashTable) with_region = g_hash_table_new (NULL, NULL);
  GPtrArray *orphans = g_ptr_array_new ();
  GstVideoRegionOfInterestMeta *region;

  for (gpointer state = NULL; (region = clika_buffer_next_region (buffer, &state));)
    g_hash_table_add (with_region, GUINT_TO_POINTER (clika_region_get_object_id (region)));
  for (guint i = 0; own && i < clika_results_get_n_objects (own); i++) {
    const ClikaObject *object = clika_results_get_object (own, i);

    if (!g_hash_table_contains (with_region, GUINT_TO_POINTER (object->id)))
      g_ptr_array_add (orphans, (gpointer) object);
  }
  return orphans;
}

/* From here on, the regions are all there is to import. */
static void
add_regions_for_detections (GstBuffer *buffer, ClikaRelations *relations, const ClikaResults *own)
{
  g_autoptr (GPtrArray) orphans = list_orphans (buffer, own);
  const ClikaAnalytics *analytics = clika_analytics_get ();
  g_autoptr (GHashTable) known = g_hash_table_new (NULL, NULL);
  GstVideoRegionOfInterestMeta *region;
  ClikaMtd detection;

  for (gpointer state = NULL; (region = clika_buffer_next_region (buffer, &state));)
    g_hash_table_add (known, GINT_TO_POINTER (region->id));
  for (gpointer state = NULL;
       analytics->iterate (relations, &state, analytics->detection_type (), &detection);) {
    int x, y, width, height;
    float score;

    if (g_hash_table_contains (known, GINT_TO_POINTER (detection.id)) ||
        !analytics->get_box (&detection, &x, &y, &width, &height, &score))
      continue;
    region = gst_buffer_add_video_region_of_interest_meta_id (
        buffer, analytics->get_label (&detection), MAX (x, 0), MAX (y, 0),
        MAX ((gint64) width + MIN (x, 0), 0), MAX ((gint64) height + MIN (y, 0), 0));
    region->id = (int) detection.id;
    region->parent_id = -1;
    gst_video_region_of_interest_meta_add_param (
        region, gst_structure_new ("detection", "confidence", G_TYPE_DOUBLE, (double) score, NULL));

    const ClikaObject *object = adopt (orphans, g_quark_to_string (region->roi_type), score);
    if (object)
      clika_region_set_object (region, object, own);
  }
}

static ClikaObject
read_region (GstVideoRegionOfInterestMeta *region, ClikaRelations *relations)
{
  const GstStructure *detection = gst_video_region_of_interest_meta_get_param (region, "detection");
  double score = 1;
  int index = -1;

  if (detection) {
    gst_structure_get_double (detection, "confidence", &score);
    gst_structure_get_int (detection, "label_id", &index);
  }
  /* Elements that write a negative position mean one. */
  return (ClikaObject){.category = {g_quark_to_string (region->roi_type), index, (float) score},
                       .box = {(float) (int) region->x, (float) (int) region->y, (float) region->w,
                               (float) region->h},
                       .track = get_track (region, relations)};
}

/* The results with the track ids that others have given to their objects. */
static ClikaResults *
import_tracks (GstBuffer *buffer, ClikaResults *results)
{
  g_autofree guint64 *tracks = g_new0 (guint64, clika_results_get_n_objects (results));
  ClikaRelations *relations = get_relations (buffer);
  GstVideoRegionOfInterestMeta *region;

  for (gpointer state = NULL; (region = clika_buffer_next_region (buffer, &state));) {
    const int index = clika_results_find_object (results, clika_region_get_object_id (region));

    if (index >= 0)
      tracks[index] = get_track (region, relations);
  }
  return clika_results_add_tracks (results, tracks);
}

/* Fills @regions with those that are new. */
static ClikaResults *
read_new_regions (GstBuffer *buffer, int width, int height, GPtrArray *regions)
{
  g_autoptr (GArray) objects = g_array_new (FALSE, FALSE, sizeof (ClikaObject));
  g_autoptr (GHashTable) places = g_hash_table_new (NULL, NULL);
  ClikaRelations *relations = get_relations (buffer);
  GstVideoRegionOfInterestMeta *region;

  for (gpointer state = NULL; (region = clika_buffer_next_region (buffer, &state));) {
    if (clika_region_get_object_id (region))
      continue;
    ClikaObject object = read_region (region, relations);
    /* Regions that nobody numbered all have id 0 and parent 0, or -1. */
    if (region->parent_id != region->id && region->parent_id >= 0)
      object.parent =
          GPOINTER_TO_UINT (g_hash_table_lookup (places, GINT_TO_POINTER (region->parent_id)));
    g_array_append_val (objects, object);
    g_ptr_array_add (regions, region);
    if (region->id != region->parent_id)
      g_hash_table_insert (places, GINT_TO_POINTER (region->id), GUINT_TO_POINTER (objects->len));
  }
  return clika_results_new_imported (width, height, (ClikaObject *) objects->data, objects->len);
}

void
clika_import_objects (GstBuffer *buffer, const GstVideoInfo *info)
{
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta (buffer);
  const gboolean cropped = crop && crop->width > 0 && crop->height > 0;
  g_autoptr (ClikaResults) own = clika_buffer_get_results (buffer, info);
  g_autoptr (GPtrArray) regions = g_ptr_array_new ();

  if (get_relations (buffer))
    add_regions_for_detections (buffer, get_relations (buffer), own);
  g_autoptr (ClikaResults) earlier = own ? import_tracks (buffer, own) : NULL;
  g_autoptr (ClikaResults) imported =
      read_new_regions (buffer, cropped ? (int) crop->width : info->width,
                        cropped ? (int) crop->height : info->height, regions);
  const gboolean only_tracks = regions->len == 0 && own;
  g_autoptr (ClikaResults) all =
      only_tracks ? clika_results_ref (earlier) : clika_results_merge (earlier, imported);
  const guint first = clika_results_get_n_objects (all) - clika_results_get_n_objects (imported);

  /* A region that gave no object, being empty or outside the frame, is marked too. */
  for (guint i = 0; i < regions->len; i++) {
    const int index = clika_results_find_object (imported, i + 1);

    clika_region_set_object (regions->pdata[i],
                             index >= 0 ? clika_results_get_object (all, first + index)
                                        : &(ClikaObject){.id = G_MAXUINT},
                             all);
  }
  clika_buffer_set_results (buffer, all);
}

ClikaResults *
clika_element_expect_results (gpointer element, GstBuffer *buffer, const GstVideoInfo *info,
                              gboolean *warned)
{
  g_autoptr (GstBuffer) copy = NULL;

  if (clika_import_is_due (buffer, info)) {
    if (!gst_buffer_is_writable (buffer)) {
      copy = gst_buffer_new ();
      gst_buffer_copy_into (copy, buffer, GST_BUFFER_COPY_META, 0, -1);
      buffer = copy;
    }
    clika_import_objects (buffer, info);
  }

  ClikaResults *results = clika_buffer_get_results (buffer, info);

  if (!results && !*warned) {
    *warned = TRUE;
    GST_ELEMENT_WARNING (element, STREAM, FAILED,
                         ("Frames arrive without results. Either no clikainfer comes before this "
                          "element, or one in between changed the picture in a way that results "
                          "cannot follow: crop, flip and add borders before clikainfer."),
                         (NULL));
  }
  return results;
}

#include "elements/infer/allocation.h"

#include "elements/common/cuda.h"
#include "elements/common/picture.h"
#include "elements/common/pool.h"

static gboolean
is_dmabuf (const GstCaps *caps, guint index)
{
  const GstCapsFeatures *features = gst_caps_get_features (caps, index);

  return !gst_caps_features_is_any (features) &&
         gst_caps_features_contains (features, CLIKA_DMABUF_FEATURE);
}

static GstBufferPool *
make_pool (GstCaps *caps, guint size)
{
  GstBufferPool *pool = clika_sharing_pool_new ();
  GstStructure *config = gst_buffer_pool_get_config (pool);

  gst_buffer_pool_config_set_params (config, caps, size, 0, 0);
  gst_buffer_pool_set_config (pool, config);
  return pool;
}

gboolean
clika_allocation_propose (GstQuery *query, guint held)
{
  gboolean needs_pool;
  GstVideoInfo info;
  GstCaps *caps;

  gst_query_parse_allocation (query, &caps, &needs_pool);
  if (!caps || !gst_caps_is_fixed (caps) || !clika_video_info_from_caps (&info, caps))
    return FALSE;

  if (gst_query_get_n_allocation_pools (query) == 0)
    gst_query_add_allocation_pool (query, NULL, info.size, 0, 0);
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;
    guint size, least, most;

    gst_query_parse_nth_allocation_pool (query, i, &pool, &size, &least, &most);
    if (i == 0 && !pool && needs_pool && !is_dmabuf (caps, 0) && !clika_caps_name_cuda (caps, 0))
      pool = make_pool (caps, MAX (size, info.size));
    least = most > 0 ? MIN (least + held, most) : least + held;
    gst_query_set_nth_allocation_pool (query, i, pool, size, least, most);
  }
  return TRUE;
}

void
clika_allocation_choose_memory (GstQuery *query, gboolean on_gpu)
{
  g_autoptr (GstCaps) chosen = gst_caps_new_empty ();
  GstCaps *filter, *answer;

  gst_query_parse_caps (query, &filter);
  gst_query_parse_caps_result (query, &answer);
  for (guint i = 0; on_gpu && i < gst_caps_get_size (answer); i++)
    if (clika_caps_name_cuda (answer, i))
      gst_caps_append (chosen, gst_caps_copy_nth (answer, i));
  for (guint i = 0; i < gst_caps_get_size (answer); i++)
    if (clika_caps_name_cuda (answer, i) ? !on_gpu && !filter : !(filter && is_dmabuf (answer, i)))
      gst_caps_append (chosen, gst_caps_copy_nth (answer, i));
  if (!gst_caps_is_empty (chosen))
    gst_query_set_caps_result (query, chosen);
}

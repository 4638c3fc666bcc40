/* The picture that a model made, its depth map, or the frame cut out by its matte. */
#include <math.h>

#include "elements/common/element.h"
#include "elements/common/foreground.h"
#include "elements/render/frames.h"

typedef enum {
  LOOK_NONE,
  LOOK_COLOR,
  LOOK_LUMA, /* the model's, with the frame's colours */
  LOOK_GRAY,
  LOOK_DEPTH,
  LOOK_MASK,
  LOOK_CUT_OUT,
} Look;

typedef struct {
  ClikaRenderer renderer;
  GstVideoInfo info;
  ClikaFrames frames;
  ClikaResults *last; /* those that were drawn last, for a frame that the model skipped */
  guint8 *plane;
  gsize plane_size;
} PictureRenderer;

static gboolean
set_caps (ClikaRenderer *renderer, GstCaps *caps, G_GNUC_UNUSED GError **error)
{
  return gst_video_info_from_caps (&((PictureRenderer *) renderer)->info, caps);
}

static Look
find_look (ClikaRenderMode mode, const ClikaMap *map)
{
  if (!map || map->kind == CLIKA_MAP_MATTE || map->kind == CLIKA_MAP_CLASSES)
    return mode == CLIKA_RENDER_MASK ? LOOK_MASK : LOOK_CUT_OUT;
  if (map->kind == CLIKA_MAP_DEPTH)
    return mode == CLIKA_RENDER_ALPHA ? LOOK_NONE : LOOK_DEPTH;
  if (mode != CLIKA_RENDER_AUTO)
    return LOOK_NONE;
  return map->channels == 3 ? LOOK_COLOR : map->is_luma ? LOOK_LUMA : LOOK_GRAY;
}

/* The last map that suits the mode; or else the objects, with no @map. */
static Look
choose_look (ClikaRenderMode mode, const ClikaResults *results, const ClikaMap **map)
{
  for (guint i = clika_results_get_n_maps (results); i-- > 0;) {
    *map = clika_results_get_map (results, i);
    if (find_look (mode, *map) != LOOK_NONE)
      return find_look (mode, *map);
  }
  *map = NULL;

  const ClikaResultsFlags flags = clika_results_get_flags (results);
  return flags & CLIKA_RESULTS_OBJECTS &&
                 (!(flags & CLIKA_RESULTS_SKIPPED) || clika_results_get_n_objects (results) > 0)
             ? find_look (mode, NULL)
             : LOOK_NONE;
}

static gboolean
is_picture (Look look)
{
  return look == LOOK_COLOR || look == LOOK_LUMA || look == LOOK_GRAY;
}

/* A picture keeps the frame's proportions, and the detail that the model gave it. */
static double
find_zoom (Look look, const ClikaMap *map)
{
  if (!map || !is_picture (look))
    return 1;

  const ClikaAffine *to = &map->to_frame;
  return MAX (1.0 / MAX (hypotf (to->xx, to->yx), hypotf (to->xy, to->yy)), 1);
}

static gboolean
configure (PictureRenderer *self, Look look, double zoom, const ClikaResults *results)
{
  static const GstVideoFormat formats[][2] = {
      [LOOK_COLOR] = {GST_VIDEO_FORMAT_GBR, GST_VIDEO_FORMAT_RGB},
      [LOOK_LUMA] = {GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_RGB},
      [LOOK_GRAY] = {GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_GRAY8},
      [LOOK_DEPTH] = {GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_GRAY8},
      [LOOK_MASK] = {GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_GRAY8},
      [LOOK_CUT_OUT] = {GST_VIDEO_FORMAT_RGBA, GST_VIDEO_FORMAT_RGBA},
  };
  const double width = round (zoom * clika_results_get_width (results));
  const double height = round (zoom * clika_results_get_height (results));
  GstVideoInfo drawn;

  if (MAX (width, height) > CLIKA_FRAME_MAX_SIZE ||
      !gst_video_info_set_format (&drawn, formats[look][0], (guint) width, (guint) height))
    return FALSE;
  drawn.fps_n = self->info.fps_n;
  drawn.fps_d = self->info.fps_d;
  drawn.par_n = self->info.par_n;
  drawn.par_d = self->info.par_d;
  /* The luma of JPEG, which is the gray that the model was given. */
  if (look == LOOK_LUMA) {
    drawn.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    drawn.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
  }
  return clika_frames_configure (&self->frames, &self->renderer, &drawn, formats[look][1]);
}

static gboolean
reserve_plane (PictureRenderer *self, gsize size)
{
  if (size > self->plane_size) {
    g_free (self->plane);
    self->plane = g_try_malloc (size);
    self->plane_size = self->plane ? size : 0;
  }
  return self->plane != NULL;
}

static void
draw_map (PictureRenderer *self, const ClikaMap *map, double zoom, GstVideoFrame *canvas)
{
  const ClikaAffine *to = &map->to_frame;
  const float by = (float) zoom;
  const ClikaMap bytes = {
      CLIKA_MAP_MATTE,
      CLIKA_TYPE_UINT8,
      self->plane,
      map->width,
      map->height,
      .channels = 1,
      .column_stride = 1,
      .row_stride = map->width,
      .to_frame = {by * to->xx, by * to->xy, by * to->x0, by * to->yx, by * to->yy, by * to->y0}};

  for (int channel = 0; channel < map->channels; channel++) {
    const int component = map->color == CLIKA_COLOR_BGR ? 2 - channel : channel;

    clika_map_get_bytes (map, channel, self->plane);
    clika_map_sample (&bytes, 0, 0, canvas->info.width, canvas->info.height,
                      GST_VIDEO_FRAME_COMP_DATA (canvas, component),
                      GST_VIDEO_FRAME_COMP_STRIDE (canvas, component));
  }
}

/* Where the alpha cannot be passed on, the cut-out is put on black. */
static void
apply_coverage (const guint8 *restrict coverage, GstVideoFrame *canvas, gboolean keeps_alpha)
{
  const gsize width = canvas->info.width;

  for (gsize y = 0; y < (gsize) canvas->info.height; y++, coverage += width) {
    guint8 *restrict row = (guint8 *) canvas->data[0] + y * canvas->info.stride[0];

    for (gsize x = 0; x < width; x++) {
      guint32 pixel;

      memcpy (&pixel, row + 4 * x, sizeof pixel);
      pixel = GUINT32_TO_LE ((GUINT32_FROM_LE (pixel) & 0xffffff) | (guint32) coverage[x] << 24);
      memcpy (row + 4 * x, &pixel, sizeof pixel);
    }
    for (gsize x = 0; !keeps_alpha && x < width; x++)
      for (int i = 0; i < 4; i++)
        row[4 * x + i] = (guint16) (row[4 * x + i] * coverage[x] + 127) / 255;
  }
}

/* An old picture would freeze the stream, so the frame itself stands in for one that is missing. */
static void
draw (PictureRenderer *self, Look look, const ClikaMap *map, gboolean fresh,
      const ClikaPicture *picture, GstVideoFrame *canvas)
{
  const gboolean stands_in = is_picture (look) && !fresh;
  const int width = canvas->info.width, height = canvas->info.height;

  if (stands_in || look == LOOK_LUMA || look == LOOK_CUT_OUT)
    clika_frames_import (&self->frames, picture, canvas);
  if (look == LOOK_MASK) {
    clika_foreground_sample (
        self->last, map, (ClikaCoverage){canvas->data[0], width, height, canvas->info.stride[0]});
  } else if (look == LOOK_CUT_OUT) {
    clika_foreground_sample (self->last, map, (ClikaCoverage){self->plane, width, height, width});
    apply_coverage (self->plane, canvas, GST_VIDEO_INFO_HAS_ALPHA (&self->frames.given));
  } else if (map && !stands_in) {
    draw_map (self, map, find_zoom (look, map), canvas);
  }
}

static GstFlowReturn
fail (PictureRenderer *self, const char *message)
{
  g_autoptr (GError) error =
      g_error_new_literal (GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, message);

  clika_element_post_error (self->renderer.element, error);
  return GST_FLOW_ERROR;
}

static GstFlowReturn
push_frame (PictureRenderer *self, const ClikaPicture *picture, ClikaResults *results,
            gboolean fresh)
{
  const ClikaMap *map;
  const Look look = choose_look (self->renderer.mode, self->last, &map);
  GstVideoFrame canvas;
  GstBuffer *frame = NULL;

  if (look == LOOK_NONE)
    return GST_FLOW_OK;
  if (!configure (self, look, find_zoom (look, map), self->last))
    return GST_PAD_IS_FLUSHING (self->renderer.src_pad) ? GST_FLOW_FLUSHING
                                                        : GST_FLOW_NOT_NEGOTIATED;

  const GstVideoInfo *drawn = &self->frames.drawn, *given = &self->frames.given;
  if (reserve_plane (self, MAX ((gsize) drawn->width * drawn->height,
                                map ? (gsize) map->width * map->height : 0)) &&
      clika_frames_begin (&self->frames, &canvas)) {
    draw (self, look, map, fresh, picture, &canvas);
    frame = clika_frames_end (&self->frames, &canvas);
  }
  if (!frame)
    return fail (self, "There is no memory for the rendered frame");

  g_autoptr (ClikaResults) scaled = clika_results_scale (results, given->width, given->height);
  gst_buffer_copy_into (frame, picture->mapped.buffer,
                        GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
  clika_buffer_set_results (frame, scaled);
  return gst_pad_push (self->renderer.src_pad, frame);
}

/* Another model's output must not stand in for the map of one that skipped the frame. */
static gboolean
is_fresh (const PictureRenderer *self, const ClikaResults *results)
{
  const ClikaMap *map, *last_map;
  const Look look = choose_look (self->renderer.mode, results, &map);

  if (look == LOOK_NONE)
    return FALSE;
  if (!(clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED) ||
      clika_results_get_n_maps (results) >= clika_results_get_n_maps (self->last))
    return TRUE;
  return look == choose_look (self->renderer.mode, self->last, &last_map) && !map == !last_map;
}

static GstFlowReturn
render (ClikaRenderer *renderer, GstBuffer *buffer)
{
  PictureRenderer *self = (PictureRenderer *) renderer;
  g_autoptr (ClikaResults) results = clika_buffer_get_results (buffer, &self->info);
  g_autoptr (GError) error = NULL;
  ClikaPicture picture;

  const gboolean fresh = is_fresh (self, results);
  if (!fresh && !(results && clika_results_get_flags (results) & CLIKA_RESULTS_SKIPPED))
    return fail (
        self,
        renderer->mode == CLIKA_RENDER_AUTO
            ? "There is nothing to render: no clikainfer upstream gives a picture, a map or objects"
            : "There is nothing to render: no clikainfer upstream gives a matte, classes or "
              "objects, which this mode needs");
  if (!fresh && !self->last)
    return GST_FLOW_OK;

  g_autoptr (ClikaResults) before = self->last;
  self->last = clika_results_scale (fresh ? results : before, clika_results_get_width (results),
                                    clika_results_get_height (results));
  if (!clika_picture_map (&picture, buffer, &self->info, GST_MAP_READ, &error))
    return fail (self, error->message);

  const GstFlowReturn flow = push_frame (self, &picture, results, fresh);
  clika_picture_unmap (&picture);
  return flow;
}

static void
reset (ClikaRenderer *renderer)
{
  g_clear_pointer (&((PictureRenderer *) renderer)->last, clika_results_unref);
}

static void
close_renderer (ClikaRenderer *renderer)
{
  clika_frames_clear (&((PictureRenderer *) renderer)->frames);
  g_free (((PictureRenderer *) renderer)->plane);
}

static void
propose_allocation (G_GNUC_UNUSED ClikaRenderer *renderer, GstQuery *query)
{
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  gst_query_add_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL);
}

const ClikaRendererClass clika_picture_renderer = {
    .takes = CLIKA_PICTURE_CAPS,
    .gives = "video/x-raw",
    .source = "a model for pictures",
    .size = sizeof (PictureRenderer),
    .set_caps = set_caps,
    .render = render,
    .reset = reset,
    .close = close_renderer,
    .propose_allocation = propose_allocation,
};

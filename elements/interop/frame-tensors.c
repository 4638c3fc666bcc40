#include "elements/interop/frame-tensors.h"

#include <gst/base/gstbasetransform.h>
#include <string.h>

#include "elements/common/element.h"
#include "elements/common/picture.h"
#include "elements/interop/nnstreamer.h"

#define CLIKA_TYPE_FRAME_PACKER (clika_frame_packer_get_type ())
G_DECLARE_FINAL_TYPE (ClikaFramePacker, clika_frame_packer, CLIKA, FRAME_PACKER, GstBaseTransform)

struct _ClikaFramePacker {
  GstBaseTransform parent;
  GstVideoInfo info;
};

G_DEFINE_FINAL_TYPE (ClikaFramePacker, clika_frame_packer, GST_TYPE_BASE_TRANSFORM)

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE (
    "sink", GST_PAD_SINK, GST_PAD_ALWAYS,
    GST_STATIC_CAPS ("video/x-raw, format = (string) { RGB, GRAY8, RGBA }"));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CLIKA_TENSORS_OUT_CAPS));

/* NULL if @tensors have dimensions that are not a picture's. */
static GstCaps *
find_frame_caps (const GstStructure *tensors)
{
  static const char *formats[] = {[1] = "GRAY8", [3] = "RGB", [4] = "RGBA"};

  ClikaTensorsInfo info;

  if (!clika_tensors_info_from_wish (&info, tensors, "uint8"))
    return gst_static_pad_template_get_caps (&sink_template);

  const ClikaTensorForm *form = &info.forms[0];
  if (info.count != 1 || form->type != CLIKA_TYPE_UINT8 || form->rank != 3 || form->shape[2] > 4 ||
      !formats[form->shape[2]] || MAX (form->shape[0], form->shape[1]) > CLIKA_FRAME_MAX_SIZE)
    return NULL;
  return gst_caps_new_simple ("video/x-raw", "format", G_TYPE_STRING, formats[form->shape[2]],
                              "width", G_TYPE_INT, (int) form->shape[1], "height", G_TYPE_INT,
                              (int) form->shape[0], NULL);
}

static GstCaps *
find_tensor_caps (GstBaseTransform *transform, GstCaps *frames)
{
  GstVideoInfo video;

  if (!gst_caps_is_fixed (frames) || !gst_video_info_from_caps (&video, frames))
    return gst_static_pad_template_get_caps (&src_template);

  const ClikaTensorsInfo info = {
      .count = 1,
      .forms = {{CLIKA_TYPE_UINT8,
                 4,
                 {1, video.height, video.width, GST_VIDEO_INFO_COMP_PSTRIDE (&video, 0)}}}};
  return clika_tensors_info_to_caps (&info, video.fps_n, video.fps_d,
                                     GST_BASE_TRANSFORM_SRC_PAD (transform), NULL);
}

static GstCaps *
transform_caps (GstBaseTransform *transform, GstPadDirection direction, GstCaps *caps,
                GstCaps *filter)
{
  GstCaps *other =
      direction == GST_PAD_SINK ? find_tensor_caps (transform, caps) : gst_caps_new_empty ();

  for (guint i = 0; direction == GST_PAD_SRC && i < gst_caps_get_size (caps); i++) {
    GstCaps *frames = find_frame_caps (gst_caps_get_structure (caps, i));

    if (frames)
      other = gst_caps_merge (other, frames);
  }
  if (filter)
    gst_caps_take (&other, gst_caps_intersect_full (filter, other, GST_CAPS_INTERSECT_FIRST));
  return other;
}

static gboolean
set_caps (GstBaseTransform *transform, GstCaps *frames, GstCaps *tensors G_GNUC_UNUSED)
{
  return gst_video_info_from_caps (&CLIKA_FRAME_PACKER (transform)->info, frames);
}

/* Rows with no padding between them are the tensor already. */
static GstFlowReturn
pack (GstBaseTransform *transform, GstBuffer *frame, GstBuffer **tensor)
{
  const GstVideoInfo *info = &CLIKA_FRAME_PACKER (transform)->info;
  const gsize row_size = (gsize) info->width * GST_VIDEO_INFO_COMP_PSTRIDE (info, 0);
  g_autoptr (GError) error = NULL;
  ClikaPicture picture;

  if (!clika_picture_map (&picture, frame, info, GST_MAP_READ, &error)) {
    clika_element_post_error (transform, error);
    return GST_FLOW_ERROR;
  }
  const gssize stride = GST_VIDEO_FRAME_PLANE_STRIDE (&picture.mapped, 0);
  if (stride == (gssize) row_size && gst_buffer_get_size (frame) == row_size * info->height) {
    *tensor = gst_buffer_copy_region (frame, GST_BUFFER_COPY_MEMORY, 0, -1);
  } else {
    *tensor = gst_buffer_new_allocate (NULL, row_size * info->height, NULL);
    for (int y = 0; y < info->height; y++)
      gst_buffer_fill (*tensor, y * row_size, (guint8 *) picture.mapped.data[0] + y * stride,
                       row_size);
  }
  clika_picture_unmap (&picture);
  gst_buffer_copy_into (*tensor, frame, GST_BUFFER_COPY_TIMESTAMPS | GST_BUFFER_COPY_FLAGS, 0, -1);
  return GST_FLOW_OK;
}

static GstFlowReturn
do_nothing_more (GstBaseTransform *transform G_GNUC_UNUSED, GstBuffer *frame G_GNUC_UNUSED,
                 GstBuffer *tensor G_GNUC_UNUSED)
{
  return GST_FLOW_OK;
}

static void
clika_frame_packer_init (ClikaFramePacker *self G_GNUC_UNUSED)
{
}

static void
clika_frame_packer_class_init (ClikaFramePackerClass *klass)
{
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  transform_class->transform_caps = transform_caps;
  transform_class->set_caps = set_caps;
  transform_class->prepare_output_buffer = pack;
  transform_class->transform = do_nothing_more;
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &sink_template);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &src_template);
}

GstElement *
clika_frame_tensors_new (void)
{
  GstElement *scaler =
      gst_element_factory_make_full ("videoconvertscale", "add-borders", FALSE, NULL);
  if (!scaler)
    return NULL;

  GstElement *bin = gst_bin_new (NULL),
             *packer = g_object_new (CLIKA_TYPE_FRAME_PACKER, "name", "packer", NULL);
  gst_bin_add_many (GST_BIN (bin), scaler, packer, NULL);
  gst_element_link (scaler, packer);
  gst_element_add_pad (bin, gst_ghost_pad_new ("sink", GST_BASE_TRANSFORM_SINK_PAD (scaler)));
  gst_element_add_pad (bin, gst_ghost_pad_new ("src", GST_BASE_TRANSFORM_SRC_PAD (packer)));
  return bin;
}

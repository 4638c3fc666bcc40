#include "elements/sink/snapshot.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

#include "elements/common/picture.h"

#define PATIENCE (10 * GST_SECOND)

enum {
  LONGEST_NAME = 40, /* in characters, of which each may take four bytes of a file name's 255 */
};

gboolean
clika_snapshots_prepare (const char *folder, GError **error)
{
  if (g_mkdir_with_parents (folder, 0777) == 0 && g_access (folder, W_OK) == 0)
    return TRUE;
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE,
               "Snapshots cannot be saved in %s: %s", folder, g_strerror (errno));
  return FALSE;
}

/* The part that is shown, in square pixels. gst_video_convert_sample() would crop it wrongly. */
static GstSample *
convert_to_rgb (GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  ClikaPicture picture;
  GstVideoFrame frame;
  GstVideoInfo rgb;

  if (!clika_picture_map (&picture, buffer, info, GST_MAP_READ, error))
    return NULL;

  const double width = round ((double) picture.view.w * info->par_n / info->par_d);
  g_autoptr (GstBuffer) pixels =
      gst_video_info_set_format (&rgb, GST_VIDEO_FORMAT_RGB,
                                 (guint) CLAMP (width, 1, CLIKA_FRAME_MAX_SIZE), picture.view.h)
          ? gst_buffer_new_allocate (NULL, rgb.size, NULL)
          : NULL;
  GstVideoConverter *converter =
      pixels ? clika_converter_new (&picture.mapped.info, &picture.view, &rgb) : NULL;
  const gboolean converts = converter && gst_video_frame_map (&frame, &rgb, pixels, GST_MAP_WRITE);
  if (converts) {
    gst_video_converter_frame (converter, &picture.mapped, &frame);
    gst_video_frame_unmap (&frame);
  }
  g_clear_pointer (&converter, gst_video_converter_free);
  clika_picture_unmap (&picture);
  if (!converts) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
                 "its %dx%d %s frame cannot be converted", info->width, info->height,
                 GST_VIDEO_INFO_NAME (info));
    return NULL;
  }

  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&rgb);
  return gst_sample_new (pixels, caps, NULL, NULL);
}

/* A stream's name is the user's text, and must not lead out of the folder. */
static char *
make_name (const char *stream, guint64 frame)
{
  g_autoptr (GDateTime) now = g_date_time_new_now_utc ();
  g_autofree char *time = g_date_time_format (now, "%Y%m%dT%H%M%S.%fZ");
  GString *name = g_string_new (NULL);

  for (int count = 0; stream && *stream && count < LONGEST_NAME;
       count++, stream = g_utf8_next_char (stream)) {
    const gunichar character = g_utf8_get_char (stream);

    g_string_append_unichar (name, g_unichar_isalnum (character) ? character : '_');
  }
  g_string_append_printf (name, "%s%s-%" G_GUINT64_FORMAT ".jpg", name->len > 0 ? "-" : "", time,
                          frame);
  return g_string_free (name, FALSE);
}

char *
clika_snapshot_save (const char *folder, const char *stream, guint64 frame, GstBuffer *buffer,
                     const GstVideoInfo *info, GError **error)
{
  /* jpegenc would take video's own range and matrix for JPEG's, and from one YUV to another
   * videoconvert leaves the range alone unless the matrix changes too. */
  g_autoptr (GstSample) rgb = convert_to_rgb (buffer, info, error);
  g_autoptr (GstCaps) type = gst_caps_new_empty_simple ("image/jpeg");
  g_autoptr (GstSample) jpeg = rgb ? gst_video_convert_sample (rgb, type, PATIENCE, error) : NULL;
  if (!jpeg)
    return NULL;

  g_autofree char *name = make_name (stream, frame), *path = g_build_filename (folder, name, NULL);
  g_autofree gpointer data = NULL;
  gsize size;
  gst_buffer_extract_dup (gst_sample_get_buffer (jpeg), 0, G_MAXSSIZE, &data, &size);
  return g_file_set_contents (path, data, (gssize) size, error) ? g_utf8_make_valid (path, -1)
                                                                : NULL;
}

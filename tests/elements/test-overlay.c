/* What clikaoverlay draws, seen after conversion to RGB. */
#include "support.h"

#include <stdlib.h>

enum {
  WIDTH = 320,
  HEIGHT = 240,
  /* The cat's box. */
  LEFT = WIDTH / 4,
  RIGHT = WIDTH * 3 / 4,
  TOP = HEIGHT / 4,
  BOTTOM = HEIGHT / 2,
};

static const guint8 black[3], cat_green[3] = {0x3d, 0xdc, 0x84};

static GstSample *
draw (const char *format, const char *elements)
{
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "videotestsrc num-buffers=1 pattern=black ! video/x-raw,format=%s,width=%d,height=%d "
      "! clikainfer model=detector.onnx %s ! videoconvert chroma-mode=none "
      "! video/x-raw,format=RGB ! appsink name=sink",
      format, WIDTH, HEIGHT, elements);

  pipeline_play (pipeline);
  return pipeline_pull (pipeline, "sink");
}

static gboolean
has_colour (GstSample *sample, int stride, int x, int y, const guint8 rgb[3])
{
  guint8 pixel[3];

  gst_buffer_extract (gst_sample_get_buffer (sample), (gsize) y * stride + (gsize) x * 3, pixel, 3);
  return abs (pixel[0] - rgb[0]) + abs (pixel[1] - rgb[1]) + abs (pixel[2] - rgb[2]) < 12;
}

/* The smallest rectangle that holds all that is not black. */
static GstVideoRectangle
find_drawing (GstSample *sample)
{
  GstVideoInfo info = get_sample_info (sample);
  int left = info.width, top = info.height, right = 0, bottom = 0;

  for (int y = 0; y < info.height; y++) {
    for (int x = 0; x < info.width; x++) {
      if (has_colour (sample, info.stride[0], x, y, black))
        continue;
      left = MIN (left, x);
      top = MIN (top, y);
      right = MAX (right, x + 1);
      bottom = y + 1;
    }
  }
  return (GstVideoRectangle){left, top, MAX (right - left, 0), MAX (bottom - top, 0)};
}

GST_START_TEST (a_box_is_the_same_in_every_format)
{
  static const char *formats[] = {"I420", "NV12", "NV21", "YV12", "Y42B", "Y444", "YUY2",
                                  "UYVY", "RGB",  "BGR",  "BGRx", "xRGB", "ABGR", "P010_10LE"};

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++) {
    g_autoptr (GstSample) sample = draw (formats[i], "! clikaoverlay show=boxes");
    int n_wrong = 0;

    for (int y = 0; y < HEIGHT; y++) {
      for (int x = 0; x < WIDTH; x++) {
        int depth = MIN (MIN (x - LEFT, RIGHT - 1 - x), MIN (y - TOP, BOTTOM - 1 - y));
        n_wrong +=
            !has_colour (sample, WIDTH * 3, x, y, depth == 0 || depth == 1 ? cat_green : black);
      }
    }
    fail_unless (n_wrong == 0, "%d pixels are wrong in %s", n_wrong, formats[i]);
  }
}
GST_END_TEST

static GstVideoRectangle
find_caption (const char *label, const char *properties)
{
  g_autofree char *labels = g_strconcat (label, "\ndog\n", NULL);
  g_autofree char *elements = g_strconcat ("labels=names.txt ! clikaoverlay ", properties, NULL);

  fail_unless (g_file_set_contents ("names.txt", labels, -1, NULL));
  g_autoptr (GstSample) sample = draw ("NV12", elements);
  return find_drawing (sample);
}

GST_START_TEST (a_caption_stands_on_its_box_and_grows_with_its_text)
{
  GstVideoRectangle plain = find_caption ("cat", "show=labels");

  fail_unless_equals_int (plain.x, LEFT);
  fail_unless_equals_int (plain.y + plain.h, TOP);
  fail_unless (find_caption ("cat", "show=labels+scores").w > plain.w);
  fail_unless (find_caption ("cat", "show=labels font=\"Sans 30\"").h > plain.h * 3 / 2);
  fail_unless (find_caption ("<b>cat</b>", "show=labels").w > plain.w * 2);
  fail_unless (find_caption ("кошка قطة", "show=labels").w > plain.w * 3 / 2);
}
GST_END_TEST

GST_START_TEST (a_caption_larger_than_the_frame_is_clipped)
{
  g_autofree char *label = g_strnfill (900, 'W');

  fail_unless_equals_int (find_caption (label, "font=\"Sans 9999\"").w, WIDTH);
}
GST_END_TEST

GST_START_TEST (boxes_follow_a_crop_or_are_left_out)
{
  /* The second crop, of nothing but the right edge, takes crop meta from the first. */
  g_autoptr (GstSample) in_place =
      draw ("RGB", "! videocrop left=40 top=20 ! clikaoverlay show=boxes ! videocrop right=8");
  g_autoptr (GstSample) flipped = draw (
      "RGB", "! videocrop left=40 ! videoflip video-direction=vert ! clikaoverlay show=boxes");
  GstVideoRectangle box = find_drawing (in_place);

  fail_unless (box.x == LEFT - 40 && box.y == TOP - 20 && box.w == RIGHT - LEFT);
  box = find_drawing (flipped);
  fail_unless (box.w == 0 || (box.x == LEFT - 40 && box.y == HEIGHT - BOTTOM));
}
GST_END_TEST

GST_START_TEST (encoders_and_screens_can_follow)
{
  static const char *ends[] = {"x264enc ! fakesink", "jpegenc ! fakesink", "pngenc ! fakesink",
                               "fakevideosink sync=false"};

  for (gsize i = 0; i < G_N_ELEMENTS (ends); i++) {
    g_autoptr (Pipeline) pipeline =
        pipeline_new ("videotestsrc num-buffers=2 ! video/x-raw,format=P010_10LE "
                      "! clikainfer model=detector.onnx ! clikaoverlay ! %s",
                      ends[i]);

    pipeline_run (pipeline);
  }
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_box_is_the_same_in_every_format);
  tcase_add_test (tests, a_caption_stands_on_its_box_and_grows_with_its_text);
  tcase_add_test (tests, a_caption_larger_than_the_frame_is_clipped);
  tcase_add_test (tests, boxes_follow_a_crop_or_are_left_out);
  tcase_add_test (tests, encoders_and_screens_can_follow);
}

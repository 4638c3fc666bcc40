/* No pixel is copied between the decoder and the model, and the engine allocates nothing per
 * frame. This program stands in for malloc() and for clika_job_submit_input() to see both. */
#include "support.h"

#include <clika/analyzer.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <malloc.h>

/* Allocations */

static gint counting, engine_allocations;
static guintptr engine_start, engine_size; /* of its code */

static int
find_code (struct dl_phdr_info *library, size_t size G_GNUC_UNUSED, void *function)
{
  for (int i = 0; i < library->dlpi_phnum; i++) {
    engine_start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
    engine_size = library->dlpi_phdr[i].p_memsz;
    if ((guintptr) function - engine_start < engine_size)
      return TRUE;
  }
  return FALSE;
}

/* The engine's workers start in libclika, so this covers all that they do. */
static void
count_if_engine_is_on_stack (void)
{
  static _Thread_local gboolean inside;
  void *stack[64];

  if (inside || !g_atomic_int_get (&counting))
    return;
  inside = TRUE;
  for (int depth = backtrace (stack, G_N_ELEMENTS (stack)); depth-- > 0;) {
    if ((guintptr) stack[depth] - engine_start < engine_size) {
      g_atomic_int_inc (&engine_allocations);
      break;
    }
  }
  inside = FALSE;
}

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for what is replaced here
void *__libc_malloc (size_t size);
void *__libc_calloc (size_t nmemb, size_t size);
void *__libc_realloc (void *ptr, size_t size);
void *__libc_memalign (size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

void *
malloc (size_t size)
{
  count_if_engine_is_on_stack ();
  return __libc_malloc (size);
}

void *
calloc (size_t nmemb, size_t size)
{
  count_if_engine_is_on_stack ();
  return __libc_calloc (nmemb, size);
}

void *
realloc (void *ptr, size_t size)
{
  count_if_engine_is_on_stack ();
  return __libc_realloc (ptr, size);
}

void *
memalign (size_t alignment, size_t size)
{
  count_if_engine_is_on_stack ();
  return __libc_memalign (alignment, size);
}

void *
aligned_alloc (size_t alignment, size_t size)
{
  return memalign (alignment, size);
}

int
posix_memalign (void **memptr, size_t alignment, size_t size)
{
  *memptr = memalign (alignment, size);
  return *memptr ? 0 : ENOMEM;
}

enum {
  WARM_UP_FRAMES = 100,
  COUNTED_FRAMES = 1000,
  MOST_FRAMES = WARM_UP_FRAMES + 5 * COUNTED_FRAMES,
};

typedef struct {
  int n_frames, n_clean; /* in all, and since the last allocation */
} Progress;

/* A pool grows when more is in flight than ever before, which the threads' timing decides. So the
 * warm-up lasts until then, and the stream ends once enough frames in a row have allocated nothing.
 */
static GstPadProbeReturn
count_after_warm_up (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer data)
{
  Progress *progress = data;

  /* Lets the queue fill. */
  if (++progress->n_frames < WARM_UP_FRAMES && progress->n_frames % 20 == 0)
    g_usleep (G_USEC_PER_SEC / 20);
  if (progress->n_frames > WARM_UP_FRAMES && progress->n_clean < COUNTED_FRAMES)
    progress->n_clean = g_atomic_int_exchange (&engine_allocations, 0) ? 0 : progress->n_clean + 1;
  g_atomic_int_set (&counting,
                    progress->n_frames >= WARM_UP_FRAMES && progress->n_clean < COUNTED_FRAMES);
  if (progress->n_clean < COUNTED_FRAMES)
    return GST_PAD_PROBE_OK;

  gst_buffer_unref (info->data);
  GST_PAD_PROBE_INFO_FLOW_RETURN (info) = GST_FLOW_EOS;
  return GST_PAD_PROBE_HANDLED;
}

static void
assert_no_allocations (Pipeline *pipeline)
{
  Progress progress = {0};

  fail_unless (dl_iterate_phdr (find_code, dlsym (RTLD_NEXT, "clika_job_submit_input")));
  gst_pad_add_probe (GST_BASE_SINK_PAD (pipeline_get (pipeline, "sink")), GST_PAD_PROBE_TYPE_BUFFER,
                     count_after_warm_up, &progress, NULL);
  /* The first backtrace loads a library, which must not happen inside malloc(). */
  backtrace ((void *[1]){0}, 1);
  g_atomic_int_set (&counting, TRUE);
  clika_history_unref (clika_history_new ());
  g_atomic_int_set (&counting, FALSE);
  fail_unless (g_atomic_int_exchange (&engine_allocations, 0) > 0, "the counter sees nothing");

  pipeline_run (pipeline);
  fail_unless_equals_int (progress.n_clean, COUNTED_FRAMES);
}

GST_START_TEST (the_engine_allocates_nothing_per_frame)
{
  static const char *models[] = {
      "model=slow.onnx interval=10",
      "model=identity.onnx",
      "model=detector.onnx interval=2 ! clikaoverlay",
      "model=detector.onnx tiles=2x2",
      "model=detector.onnx ! clikainfer model=identity.onnx regions=cat task=semantic",
      "model=detector.onnx ! clikatrack ! clikainfer model=identity.onnx regions=cat refresh=0.1",
      "model=identity.onnx task=semantic ! clikarender",
      "model=identity.onnx task=image tiles=2x2 ! clikarender"};
  g_autoptr (Pipeline) pipeline =
      pipeline_new ("videotestsrc num-buffers=%d ! video/x-raw,format=NV12,width=320,height=240 "
                    "! clikadecode ! clikainfer %s ! clikasink name=sink location=/dev/null",
                    MOST_FRAMES, models[__i__]);

  assert_no_allocations (pipeline);
}
GST_END_TEST

GST_START_TEST (the_engine_allocates_nothing_per_window)
{
  static const char *models[] = {"level.onnx", "sum.onnx", "echo.onnx ! clikarender"};
  g_autoptr (Pipeline) pipeline = pipeline_new (
      "audiotestsrc num-buffers=%d samplesperbuffer=250 ! audio/x-raw,rate=16000 ! clikaaudio "
      "! clikainfer model=%s ! clikasink name=sink location=/dev/null",
      MOST_FRAMES, models[__i__]);

  assert_no_allocations (pipeline);
}
GST_END_TEST

/* Copies: each of these lists the address of every frame's first pixel */

enum {
  N_FRAMES = 20,
  WIDTH = 322,
  HEIGHT = 242,
};

static GPtrArray *decoded, *submitted;
static int submitted_stride;

void
clika_job_submit_input (ClikaJob *job, const ClikaJobInput *input, ClikaJobCallback callback,
                        gpointer data)
{
  static __typeof__ (&clika_job_submit_input) submit;

  if (!submit)
    submit = dlsym (RTLD_NEXT, "clika_job_submit_input");
  if (submitted) {
    g_ptr_array_add (submitted, (gpointer) input->frame->planes[0]);
    submitted_stride = input->frame->strides[0];
  }
  submit (job, input, callback, data);
}

static GstPadProbeReturn
record_address (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, gpointer addresses)
{
  const GstVideoMeta *layout = gst_buffer_get_video_meta (info->data);
  GstMapInfo map;

  fail_unless (gst_buffer_map_range (info->data, 0, 1, &map, GST_MAP_READ));
  g_ptr_array_add (addresses, map.data + (layout ? layout->offset[0] : 0));
  gst_buffer_unmap (info->data, &map);
  return GST_PAD_PROBE_OK;
}

static void
watch_decoder (GstBin *pipeline G_GNUC_UNUSED, GstBin *bin G_GNUC_UNUSED, GstElement *element)
{
  if (GST_IS_VIDEO_DECODER (element))
    gst_pad_add_probe (GST_VIDEO_DECODER_SRC_PAD (element), GST_PAD_PROBE_TYPE_BUFFER,
                       record_address, decoded, NULL);
}

/* GStreamer logs each copy of memory, which also shows those made within the decoder's element. */
static void
count_copy (GstDebugCategory *category G_GNUC_UNUSED, GstDebugLevel level G_GNUC_UNUSED,
            const char *file G_GNUC_UNUSED, const char *function G_GNUC_UNUSED,
            int line G_GNUC_UNUSED, GObject *object G_GNUC_UNUSED, GstDebugMessage *message,
            gpointer n_copies)
{
  const char *text = gst_debug_message_get (message);

  if (g_str_has_prefix (text, "memcpy ") && g_ascii_strtoll (text + 7, NULL, 10) >= WIDTH * HEIGHT)
    g_atomic_int_inc ((int *) n_copies);
}

GST_START_TEST (the_memory_of_the_decoder_reaches_the_engine_and_the_sink)
{
  static const struct {
    const char *encoder, *after;
    gboolean padded;
  } cases[] = {
      {"x264enc", "identity", TRUE},
      {"x264enc", "tee ! queue", TRUE},
      {"jpegenc", "clikaoverlay", FALSE},
  };
  g_autoptr (Pipeline) encode =
      pipeline_new ("videotestsrc num-buffers=%d ! video/x-raw,format=I420,width=%d,height=%d "
                    "! %s ! matroskamux ! filesink location=video.mkv",
                    N_FRAMES, WIDTH, HEIGHT, cases[__i__].encoder);
  pipeline_run (encode);

  g_autoptr (Pipeline) pipeline =
      pipeline_new ("filesrc location=video.mkv ! clikadecode ! clikainfer name=infer "
                    "model=detector.onnx ! %s ! clikasink name=sink location=/dev/null",
                    cases[__i__].after);
  g_autoptr (GPtrArray) from_decoder = decoded = g_ptr_array_new ();
  g_autoptr (GPtrArray) to_engine = submitted = g_ptr_array_new ();
  g_autoptr (GPtrArray) to_sink = g_ptr_array_new ();
  g_signal_connect (pipeline, "deep-element-added", G_CALLBACK (watch_decoder), NULL);
  gst_pad_add_probe (GST_BASE_SINK_PAD (pipeline_get (pipeline, "sink")), GST_PAD_PROBE_TYPE_BUFFER,
                     record_address, to_sink, NULL);
  g_autoptr (GstBuffer) canary = gst_buffer_new_allocate (NULL, (gsize) WIDTH * HEIGHT, NULL);
  static int n_copies;
  gst_debug_remove_log_function (gst_debug_log_default);
  gst_debug_add_log_function (count_copy, &n_copies, NULL);
  gst_debug_set_threshold_for_name ("GST_PERFORMANCE", GST_LEVEL_DEBUG);
  pipeline_run (pipeline);

  fail_unless_equals_int (n_copies, 0);
  gst_buffer_unref (gst_buffer_copy_deep (canary));
  fail_unless (n_copies == 1, "the counter sees nothing");
  fail_unless_equals_int (from_decoder->len, N_FRAMES);
  for (guint i = 0; i < N_FRAMES; i++) {
    fail_unless_equals_pointer (to_engine->pdata[i], from_decoder->pdata[i]);
    fail_unless_equals_pointer (to_sink->pdata[i], from_decoder->pdata[i]);
  }
  /* The decoder did not repack its frames either. */
  fail_unless (!cases[__i__].padded || submitted_stride > GST_ROUND_UP_4 (WIDTH));
  fail_unless_equals_uint64 (get_stat (pipeline_get (pipeline, "infer"), "bytes-copied"), 0);
  submitted = NULL;
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (tests, the_engine_allocates_nothing_per_frame, 0, 8);
  tcase_add_loop_test (tests, the_engine_allocates_nothing_per_window, 0, 3);
  tcase_add_loop_test (tests, the_memory_of_the_decoder_reaches_the_engine_and_the_sink, 0, 3);
}

/* Once a stream runs, no thread of the process makes any system call but futex. */
#include "support.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  WARM_UP_FRAMES = 300,
  WATCHED_FRAMES = 1000,
  PASSED = 42, /* the exit status, since nothing can be reported past the filter */
};

static void
name_the_call (int signal G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
  _exit (PASSED + 1 + info->si_syscall % 200);
}

#define ALLOW(call) \
  BPF_JUMP (BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT (BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Reading the clock is a call only on a machine whose clock source makes it one. */
static void
forbid_calls (void)
{
  struct sock_filter steps[] = {
      BPF_STMT (BPF_LD | BPF_W | BPF_ABS, offsetof (struct seccomp_data, nr)),
      ALLOW (SYS_futex),
      ALLOW (SYS_clock_gettime),
      ALLOW (SYS_restart_syscall),
      ALLOW (SYS_exit_group),
      BPF_STMT (BPF_RET | BPF_K, SECCOMP_RET_TRAP),
  };

  sigaction (SIGSYS, &(struct sigaction){.sa_sigaction = name_the_call, .sa_flags = SA_SIGINFO},
             NULL);
  if (prctl (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall (SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
               &(struct sock_fprog){G_N_ELEMENTS (steps), steps}) != 0)
    _exit (1);
}

static GstPadProbeReturn
watch_after_warm_up (GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info G_GNUC_UNUSED, gpointer data)
{
  int n_frames = ++*(int *) data;

  /* Lets the queue fill, so that all that can be in flight exists. */
  if (n_frames < WARM_UP_FRAMES && n_frames % 100 == 0)
    g_usleep (G_USEC_PER_SEC / 10);
  if (n_frames == WARM_UP_FRAMES)
    forbid_calls ();
  if (n_frames == WARM_UP_FRAMES + WATCHED_FRAMES)
    _exit (PASSED);
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (a_running_stream_calls_only_futex)
{
  static const char *const models[] = {
      "detector.onnx",
      "identity.onnx",
      "detector.onnx batch=2 batch-wait=1000 threads=1",
      "detector.onnx ! clikainfer model=identity.onnx regions=cat",
  };
  /* GStreamer allocates for each buffer, and a thread's heap would grow by a page whenever more of
   * them happened to be in flight than before. */
  mallopt (M_TOP_PAD, 4 << 20);
  mallopt (M_TRIM_THRESHOLD, 16 << 20);
  Pipeline *pipeline =
      pipeline_new ("videotestsrc pattern=black ! video/x-raw,format=NV12,width=320,height=240 "
                    "! clikainfer model=%s ! fakesink name=sink",
                    models[__i__]);
  static int n_frames;

  gst_pad_add_probe (GST_BASE_SINK_PAD (pipeline_get (pipeline, "sink")), GST_PAD_PROBE_TYPE_BUFFER,
                     watch_after_warm_up, &n_frames, NULL);
  pipeline_play (pipeline);
  g_async_queue_timeout_pop (g_async_queue_new (), PATIENCE / GST_USECOND);
}
GST_END_TEST

void
add_tests (TCase *tests)
{
  tcase_add_loop_exit_test (tests, a_running_stream_calls_only_futex, PASSED, 0, 4);
}

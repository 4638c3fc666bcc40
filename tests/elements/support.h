/* What the tests of the elements share. Each runs in a temporary folder that holds the models. */
#pragma once

#include "models.h"

#include <gst/app/app.h>
#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>
#include <gst/clika/meta.h>

#define FRAME_DURATION (GST_SECOND / 25)
/* Only a hang takes this long. */
#define PATIENCE (120 * GST_SECOND)

/* A file of tests defines this, and the support has main(). */
void add_tests (TCase *tests);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstHarness, gst_harness_teardown)

/* A pipeline that is stopped when it goes out of scope. */
typedef GstElement Pipeline;
void pipeline_free (Pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Pipeline, pipeline_free)

Pipeline *pipeline_new (const char *format, ...) G_GNUC_PRINTF (1, 2);
/* The element belongs to the pipeline. */
gpointer pipeline_get (Pipeline *pipeline, const char *name);
void pipeline_play (Pipeline *pipeline);
/* Plays until the end of the stream, and fails the test on an error. */
void pipeline_run (Pipeline *pipeline);
/* Plays until an error, whose main message it returns. */
char *pipeline_run_to_error (Pipeline *pipeline);
/* Waits for a warning whose main message has @part, and returns that. An error fails the test. */
char *pipeline_wait_for_warning (Pipeline *pipeline, const char *part);
/* The next sample of the appsink called @name, or NULL at the end of the stream. */
GstSample *pipeline_pull (Pipeline *pipeline, const char *name);

/* One of the counters in the stats of @infer. */
guint64 get_stat (GstElement *infer, const char *name);

GstVideoInfo get_sample_info (GstSample *sample);
ClikaResults *get_sample_results (GstSample *sample);

/* Sets the caps of what the harness pushes. */
GstVideoInfo set_frame_caps (GstHarness *harness, GstVideoFormat format, int width, int height);
/* Frame @number of a stream, with every byte @value. */
GstBuffer *new_flat_frame (const GstVideoInfo *info, guint8 value, guint number);

void assert_box (const ClikaResults *results, guint index, ClikaBox expected);
/* The cat that the detectors find in a frame of that size is the object at @index. */
void assert_cat (const ClikaResults *results, guint index, int width, int height);
void assert_contains (const char *text, const char *part);

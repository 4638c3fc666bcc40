#include "elements/infer/stats.h"

/* The latency is half as much again as the recent mean, so that it rarely has to change. */
static gboolean
update_latency (ClikaStats *stats, double seconds)
{
  double weight = stats->recent_delay > 0 ? 0.1 : 1;

  stats->recent_delay += (seconds - stats->recent_delay) * weight;
  GstClockTime mean = (GstClockTime) (stats->recent_delay * GST_SECOND);
  if (mean + mean / 8 <= stats->latency && mean + GST_MSECOND >= stats->latency / 3)
    return FALSE;
  stats->latency = mean + mean / 2 + GST_MSECOND;
  return TRUE;
}

/* By each work's own handler, since one that has been replaced still finishes its works. */
static void
add_runs (ClikaModelCounts *sum, ClikaHandler *handler)
{
  const ClikaModelCounts now = clika_model_get_counts (handler->model), before = handler->counted;

  sum->requests += now.requests - before.requests;
  sum->batch_items += now.batch_items - before.batch_items;
  sum->seconds += now.seconds - before.seconds;
  sum->bytes_uploaded += now.bytes_uploaded - before.bytes_uploaded;
  sum->bytes_downloaded += now.bytes_downloaded - before.bytes_downloaded;
  if (now.requests > before.requests)
    sum->last_batch = now.last_batch;
  handler->counted = now;
}

gboolean
clika_stats_add (ClikaStats *stats, const ClikaWork *work)
{
  add_runs (&stats->runs, work->handler);
  stats->frames += work->buffer != NULL;
  stats->skips += work->skipped;
  stats->bytes_copied += work->bytes_copied;
  stats->bytes_downloaded += work->bytes_downloaded;
  if (work->skipped)
    return FALSE;

  stats->waiting_seconds += (double) (work->started - work->arrived) / G_USEC_PER_SEC;
  stats->seconds.inference += work->seconds.inference;
  stats->seconds.decoding += work->seconds.decoding;
  return work->buffer &&
         update_latency (stats, (double) (work->ended - work->arrived) / G_USEC_PER_SEC);
}

GstStructure *
clika_stats_to_structure (ClikaStats stats, const char *device)
{
  const ClikaModelCounts *runs = &stats.runs;
  double mean_batch = (double) runs->batch_items / (double) MAX (runs->requests, 1);
  guint64 downloaded = runs->bytes_downloaded + stats.bytes_downloaded;
  return gst_structure_new ("clika-stats",                                               //
                            "device", G_TYPE_STRING, device,                             //
                            "frames", G_TYPE_UINT64, stats.frames,                       //
                            "skips", G_TYPE_UINT64, stats.skips,                         //
                            "drops", G_TYPE_UINT64, stats.drops,                         //
                            "runs", G_TYPE_UINT64, runs->requests,                       //
                            "mean-batch", G_TYPE_DOUBLE, mean_batch,                     //
                            "last-batch", G_TYPE_UINT64, (guint64) runs->last_batch,     //
                            "waiting-seconds", G_TYPE_DOUBLE, stats.waiting_seconds,     //
                            "inference-seconds", G_TYPE_DOUBLE, stats.seconds.inference, //
                            "running-seconds", G_TYPE_DOUBLE, runs->seconds,             //
                            "decoding-seconds", G_TYPE_DOUBLE, stats.seconds.decoding,   //
                            "bytes-uploaded", G_TYPE_UINT64, runs->bytes_uploaded,       //
                            "bytes-downloaded", G_TYPE_UINT64, downloaded,               //
                            "bytes-copied", G_TYPE_UINT64, stats.bytes_copied, NULL);
}

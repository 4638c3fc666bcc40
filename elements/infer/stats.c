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

gboolean
clika_stats_add (ClikaStats *stats, const ClikaWork *work)
{
  stats->frames += work->buffer != NULL;
  stats->skips += work->skipped;
  stats->bytes_copied += work->bytes_copied;
  if (work->skipped)
    return FALSE;

  stats->waiting_seconds += (double) (work->started - work->arrived) / G_USEC_PER_SEC;
  stats->seconds.inference += work->seconds.inference;
  stats->seconds.decoding += work->seconds.decoding;
  return work->buffer &&
         update_latency (stats, (double) (work->ended - work->arrived) / G_USEC_PER_SEC);
}

GstStructure *
clika_stats_to_structure (const ClikaStats *stats, const char *device)
{
  return gst_structure_new ("clika-stats",                                                //
                            "device", G_TYPE_STRING, device,                              //
                            "frames", G_TYPE_UINT64, stats->frames,                       //
                            "skips", G_TYPE_UINT64, stats->skips,                         //
                            "drops", G_TYPE_UINT64, stats->drops,                         //
                            "waiting-seconds", G_TYPE_DOUBLE, stats->waiting_seconds,     //
                            "inference-seconds", G_TYPE_DOUBLE, stats->seconds.inference, //
                            "decoding-seconds", G_TYPE_DOUBLE, stats->seconds.decoding,   //
                            "bytes-copied", G_TYPE_UINT64, stats->bytes_copied, NULL);
}

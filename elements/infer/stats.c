#include "elements/infer/stats.h"

/* The latency is half as much again as the recent mean, so that it rarely has to change. */
static gboolean
update_latency (ClikaStats *stats, double seconds)
{
  double weight = stats->recent_seconds > 0 ? 0.1 : 1;

  stats->recent_seconds += (seconds - stats->recent_seconds) * weight;
  GstClockTime mean = (GstClockTime) (stats->recent_seconds * GST_SECOND);
  if (mean <= stats->latency && mean + GST_MSECOND >= stats->latency / 3)
    return FALSE;
  stats->latency = mean + mean / 2 + GST_MSECOND;
  return TRUE;
}

gboolean
clika_stats_add (ClikaStats *stats, const ClikaQueueItem *item)
{
  stats->frames++;
  stats->bytes_copied += item->bytes_copied;
  if (clika_results_get_flags (item->results) & CLIKA_RESULTS_SKIPPED) {
    stats->skips++;
    return FALSE;
  }
  stats->seconds.inference += item->seconds.inference;
  stats->seconds.decoding += item->seconds.decoding;
  return update_latency (stats, item->seconds.inference + item->seconds.decoding);
}

GstStructure *
clika_stats_to_structure (const ClikaStats *stats, const char *device)
{
  return gst_structure_new ("clika-stats",                                                //
                            "device", G_TYPE_STRING, device,                              //
                            "frames", G_TYPE_UINT64, stats->frames,                       //
                            "skips", G_TYPE_UINT64, stats->skips,                         //
                            "inference-seconds", G_TYPE_DOUBLE, stats->seconds.inference, //
                            "decoding-seconds", G_TYPE_DOUBLE, stats->seconds.decoding,   //
                            "bytes-copied", G_TYPE_UINT64, stats->bytes_copied, NULL);
}

/* What clikainfer asks of upstream's memory. */
#pragma once

#include <gst/gst.h>

/* Adds to downstream's answer to an allocation query for frames: @held more buffers, and a pool if
 * there is none. Padded and cropped frames are left to downstream to offer, since it gets the same
 * buffers. FALSE if the query is not about frames. */
gboolean clika_allocation_propose (GstQuery *query, guint held);

/* Goes over the answer to a caps query. CUDA memory comes first for a model @on_gpu. Otherwise it
 * is taken out if the asker names another choice, as DMA-BUF always is: a decoder's is often slow
 * to read, and before GStreamer 1.24 caps do not tell whether it is linear. */
void clika_allocation_choose_memory (GstQuery *query, gboolean on_gpu);

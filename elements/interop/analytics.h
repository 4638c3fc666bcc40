/* The part of libgstanalytics that Clika calls. It came with GStreamer 1.24, and is opened at run
 * time so that one binary serves every version. */
#pragma once

#include <gst/gst.h>

typedef struct ClikaRelations ClikaRelations; /* GstAnalyticsRelationMeta */

/* GstAnalyticsMtd */
typedef struct {
  guint id;
  ClikaRelations *relations;
} ClikaMtd;

/* GstAnalyticsRelTypes */
enum {
  CLIKA_RELATION_IS_PART_OF = 1 << 1,
  CLIKA_RELATION_CONTAIN = 1 << 2,
  CLIKA_RELATION_RELATE_TO = 1 << 3,
};

/* GstAnalyticsRelationMetaInitParams */
typedef struct {
  gsize n_entries, n_bytes;
} ClikaRelationsRoom;

typedef struct {
  ClikaRelations *(*get_relations) (GstBuffer *);
  ClikaRelations *(*add_relations) (GstBuffer *, ClikaRelationsRoom *);
  gboolean (*iterate) (ClikaRelations *, gpointer *state, guintptr type, ClikaMtd *);
  gboolean (*relate) (ClikaRelations *, int relation, guint from, guint to);
  gboolean (*get_related) (ClikaRelations *, guint from, int relation, guintptr type,
                           gpointer *state, ClikaMtd *);

  guintptr (*detection_type) (void);
  gboolean (*add_detection) (ClikaRelations *, GQuark label, int x, int y, int width, int height,
                             float score, ClikaMtd *);
  gboolean (*get_detection) (ClikaRelations *, guint id, ClikaMtd *);
  gboolean (*get_box) (const ClikaMtd *, int *x, int *y, int *width, int *height, float *score);
  GQuark (*get_label) (const ClikaMtd *);

  gboolean (*add_classes) (ClikaRelations *, gsize count, float *scores, GQuark *labels,
                           ClikaMtd *);

  guintptr (*track_type) (void);
  gboolean (*add_track) (ClikaRelations *, guint64 id, GstClockTime first_seen, ClikaMtd *);
  gboolean (*get_track) (const ClikaMtd *, guint64 *id, GstClockTime *first_seen,
                         GstClockTime *last_seen, gboolean *lost);

  /* These came with 1.26, and the last with 1.28. They are NULL before. */
  gboolean (*add_turned_detection) (ClikaRelations *, GQuark label, int x, int y, int width,
                                    int height, float angle, float score, ClikaMtd *);
  GstMeta *(*add_tensor_meta) (GstBuffer *);
  void (*set_tensors) (GstMeta *, guint count, gpointer *tensors);
  gpointer (*new_tensor) (GQuark id, int type, GstBuffer *data, int order, gsize rank,
                          gsize *shape);
} ClikaAnalytics;

/* NULL where GStreamer has no such library. */
const ClikaAnalytics *clika_analytics_get (void);

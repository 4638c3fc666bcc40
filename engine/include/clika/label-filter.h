/* A choice of labels, as a user types it: "person, Traffic Light, 17". Letter case does not matter,
 * a number stands for that class, and "*" for all. One thread at a time may use a filter. */
#pragma once

#include <clika/results.h>

G_BEGIN_DECLS

typedef struct ClikaLabelFilter ClikaLabelFilter;

/* NULL if @text is NULL or names nothing. */
CLIKA_API ClikaLabelFilter *clika_label_filter_new (const char *text);
CLIKA_API void clika_label_filter_free (ClikaLabelFilter *filter);

CLIKA_API gboolean clika_label_filter_passes (ClikaLabelFilter *filter, const ClikaClass *category);

/* The first of its labels of which @results say nothing, or NULL. Either no model that reports the
 * label looked at the frame, and no tracker stands in for one; or it is misspelt. */
CLIKA_API const char *clika_label_filter_find_uncovered (ClikaLabelFilter *filter,
                                                         const ClikaResults *results);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaLabelFilter, clika_label_filter_free)

G_END_DECLS

/* Runs a model on a stream of ready-made tensors, with its state and constant inputs. One thread at
 * a time may use a job, and none between clika_tensor_job_submit() and the callback. */
#pragma once

#include <clika/description.h>
#include <clika/results.h>

G_BEGIN_DECLS

typedef struct ClikaTensorJob ClikaTensorJob;

/* Gets the model's outputs as @results, to which it may take a reference, or else @error. It is
 * called once for each submission, may submit or free the job, and should not block. */
typedef void (*ClikaTensorJobCallback) (ClikaResults *results, const GError *error,
                                        gpointer user_data);

/* @settings are those of clika_description_new(), of which "state" and "inputs" apply. */
CLIKA_API ClikaTensorJob *clika_tensor_job_new (ClikaModel *model, GHashTable *settings,
                                                GError **error);
CLIKA_API void clika_tensor_job_free (ClikaTensorJob *job);

/* @tensors become the model's first inputs. References to them are kept until the next run. */
CLIKA_API void clika_tensor_job_submit (ClikaTensorJob *job, ClikaTensor *const *tensors,
                                        guint n_tensors, ClikaTensorJobCallback callback,
                                        gpointer user_data);
/* As clika_request_cancel(). */
CLIKA_API void clika_tensor_job_cancel (ClikaTensorJob *job);
/* Takes the state back to its first values. */
CLIKA_API void clika_tensor_job_reset (ClikaTensorJob *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (ClikaTensorJob, clika_tensor_job_free)

G_END_DECLS

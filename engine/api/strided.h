/* Between tensors and views. */
#pragma once

#include <clika/queue.h>
#include <clika/views.h>

#include "engine/core/error.h"
#include "engine/core/tensor-parts.h"
#include "engine/core/view.h"

/* Waits for @tensor, and checks that it has elements to address. */
gboolean clika_tensor_check (const ClikaTensor *tensor, GError **error);
/* The same, and that this thread can write each of them. */
gboolean clika_tensor_check_writable (const ClikaTensor *tensor, GError **error);

/* A tensor for @view, which lies within @source. */
ClikaTensor *clika_tensor_new_view (ClikaTensor *source, const ClikaView *view, GError **error);

/* The bytes that a tensor's elements lie in. */
typedef struct {
  char *start;
  gsize size;
} ClikaReach;

ClikaReach clika_tensor_get_reach (const ClikaTensor *tensor);
gboolean clika_tensors_overlap (const ClikaTensor *a, const ClikaTensor *b);

/* Checks that an integer @type can hold @number. */
gboolean clika_type_check_number (ClikaType type, double number, GError **error);

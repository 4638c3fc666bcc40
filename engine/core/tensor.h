/* What the engine knows of tensors beyond the public API. */
#pragma once

#include <clika/tensor.h>

/* Whether the caller's reference is the only one, so that the elements may be overwritten. */
gboolean clika_tensor_is_exclusive (const ClikaTensor *tensor);

gboolean clika_tensor_has_shape (const ClikaTensor *tensor, guint rank, const gint64 *shape);

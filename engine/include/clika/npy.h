/* Tensors as NumPy's .npy files. Both functions are thread-safe, and a tensor that is loaded is the
 * caller's. */
#pragma once

#include <clika/tensor.h>

G_BEGIN_DECLS

/* Reads an array of numbers or booleans, in either byte order and in C or Fortran order. */
CLIKA_API ClikaTensor *clika_tensor_load_npy (const char *path, GError **error);

/* Fails for bfloat16, which NumPy does not have. */
CLIKA_API gboolean clika_tensor_save_npy (const ClikaTensor *tensor, const char *path,
                                          GError **error);

G_END_DECLS

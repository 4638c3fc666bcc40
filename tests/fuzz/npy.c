/* The reader of .npy files. What it accepts is read to its end. */
#include "harness.h"

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  GError *error = NULL;
  g_autoptr (ClikaTensor) tensor = clika_tensor_load_npy (fuzz_write ("x.npy", data, size), &error);

  fuzz_check (tensor != NULL, &error);
  if (tensor)
    clika_tensor_unref (clika_tensor_cast (tensor, CLIKA_TYPE_FLOAT64, NULL));
  return 0;
}

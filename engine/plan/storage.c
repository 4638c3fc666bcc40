#include "engine/plan/storage.h"

#include "engine/graph/layout.h"

ClikaStorage *
clika_storage_add (GPtrArray *storages, ClikaStorageKind kind, ClikaValue *value,
                   const guint *order)
{
  ClikaStorage *storage = g_new (ClikaStorage, 1);

  *storage =
      (ClikaStorage){.kind = kind, .index = storages->len, .owner = value, .first = G_MAXUINT};
  g_ptr_array_add (storages, storage);
  clika_layout_make_compact (&value->layout, &value->shape, order);
  value->layout.storage = storage;
  return storage;
}

gsize
clika_storage_get_size (const ClikaStorage *storage, const gint64 *dim_values)
{
  ClikaView view = clika_value_to_view (storage->owner, dim_values);
  return clika_view_count (&view) * clika_type_size (view.type);
}

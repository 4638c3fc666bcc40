cc.has_header('dlpack/dlpack.h', required: true)
engine_sources += files(
  'direct.c',
  'dispatch.c',
  'dlpack.c',
  'eager.c',
  'elements.c',
  'expr.c',
  'media.c',
  'model-call.c',
  'model-shapes.c',
  'module.c',
  'operators.c',
  'queue.c',
  'strides.c',
  'table.c',
  'transfer.c',
  'views.c',
)

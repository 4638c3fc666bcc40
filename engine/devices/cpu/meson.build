engine_sources += files('device.c')
engine_sources += files(
  'attention.c',
  'blas.c',
  'convolution.c',
  'copy.c',
  'elementwise.c',
  'formula.c',
  'frame.c',
  'gather.c',
  'int8-layer.c',
  'int8.c',
  'layer.c',
  'matrix.c',
  'normalization.c',
  'operands.c',
  'pool.c',
  'recurrent.c',
  'reduction.c',
  'resize.c',
  'sampling.c',
  'spectrum.c',
)
# OpenBLAS is opened at run time, so only its header is needed here.
engine_deps += [dependency('openblas').partial_dependency(compile_args: true), dependency('dl')]
engine_sources += files('registered.c', 'tuning.c')

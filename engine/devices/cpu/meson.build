engine_sources += files(
  'attention.c',
  'blas.c',
  'convolution.c',
  'copy.c',
  'device.c',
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
  'registered.c',
  'resize.c',
  'sampling.c',
  'spectrum.c',
  'tuning.c',
)
# OpenBLAS is opened at run time, so only its header is needed here.
openblas_dep = dependency('openblas', required: not fs.is_dir('/usr/include/openblas'))
if not openblas_dep.found()
  # Fedora has no pkg-config file for it.
  openblas_dep = declare_dependency(compile_args: '-I/usr/include/openblas',
    dependencies: cc.find_library('openblas'))
endif
engine_deps += [openblas_dep.partial_dependency(compile_args: true), dependency('dl')]

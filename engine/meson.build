engine_include = include_directories('include')
engine_sources = []
engine_deps = [glib_dep, m_dep, dependency('threads'), dependency('libxxhash'), cpu_kernels_dep]

foreach folder : ['core', 'graph', 'onnx', 'operators', 'passes', 'plan', 'program', 'model',
                  'devices', 'media', 'results', 'track', 'tasks', 'describe', 'transcribe',
                  'analyze', 'sound', 'api']
  subdir(folder)
endforeach

engine_objects = static_library('clika-internal', engine_sources,
  include_directories: [root_include, engine_include],
  c_args: '-DG_LOG_DOMAIN="Clika"',
  dependencies: engine_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true)

# The workers of the process-wide pool outlive any dlclose(), hence nodelete.
libclika = shared_library('clika',
  link_whole: engine_objects,
  # For clika-uninstalled.pc.
  include_directories: engine_include,
  dependencies: engine_deps,
  link_args: '-Wl,-z,nodelete',
  # Where dlopen() finds the CUDA module.
  build_rpath: '$ORIGIN',
  install_rpath: '$ORIGIN/clika',
  version: meson.project_version(),
  soversion: abi_version,
  install: true)
wanted_in += {libdir / 'libclika.so.@0@'.format(abi_version): system_libdir}
install_subdir('include/clika', install_dir: get_option('includedir'))
pkgconfig.generate(libclika,
  description: 'Tensors and ONNX models, without GStreamer',
  requires: glib_dep)

if cuda_objects.length() > 0
  product += custom_target(input: cuda_objects, output: 'libclika-cuda.so',
    command: [nvcc, '-shared', '-Xlinker', '--exclude-libs,ALL', '@INPUT@', '-o', '@OUTPUT@'],
    install: true,
    install_dir: get_option('libdir') / 'clika')
  wanted_in += {libdir / 'clika': system_libdir}
endif

clika_dep = declare_dependency(link_with: libclika, include_directories: engine_include,
  dependencies: glib_dep)
# For tests that reach below the public API.
clika_internal_dep = declare_dependency(link_with: engine_objects,
  include_directories: [root_include, engine_include], dependencies: engine_deps)

subdir('cli')

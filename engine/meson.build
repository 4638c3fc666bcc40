engine_include = include_directories('include')
engine_sources = []
engine_deps = [glib_dep, m_dep, dependency('threads'), dependency('libxxhash'), cpu_kernels_dep]

foreach folder : ['core', 'graph', 'onnx', 'operators', 'passes', 'plan', 'program', 'model', 'devices',
                  'media', 'results', 'track', 'tasks', 'describe', 'transcribe', 'analyze', 'sound', 'api']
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
  dependencies: engine_deps,
  link_args: '-Wl,-z,nodelete',
  # dlopen() finds the CUDA module beside the library.
  build_rpath: '$ORIGIN',
  install_rpath: '$ORIGIN',
  version: meson.project_version(),
  install: true)
install_subdir('include/clika', install_dir: get_option('includedir'))

cuda_module = []
if cuda_objects.length() > 0
  cuda_module = custom_target(input: cuda_objects, output: 'libclika-cuda.so',
    command: [nvcc, '-shared', '-Xlinker', '--exclude-libs,ALL', '@INPUT@', '-o', '@OUTPUT@'],
    install: true,
    install_dir: get_option('libdir'))
endif

clika_dep = declare_dependency(link_with: libclika, include_directories: engine_include,
  dependencies: glib_dep)
# For tests that reach below the public API.
clika_internal_dep = declare_dependency(link_with: engine_objects,
  include_directories: [root_include, engine_include], dependencies: engine_deps)

subdir('cli')

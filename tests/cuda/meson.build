# The CUDA module, built for the CPU. With this folder in LD_LIBRARY_PATH it is the "cuda" device.
if cuda_objects.length() > 0
  toolkit = import('fs').parent(import('fs').parent(
    run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
  cxx = find_program('c++')
  emulated_objects = []
  foreach source : cuda_sources + files('cublas.cu', 'runtime.cu', 'threads.cu')
    emulated_objects += custom_target(input: source, output: '@BASENAME@.o',
      depfile: '@BASENAME@.d',
      command: [cxx, '-std=c++20', '-O2', '-fPIC', '-fvisibility=hidden', '-fno-strict-aliasing',
        '-U_FORTIFY_SOURCE', '-fsanitize=alignment', '-fsanitize-undefined-trap-on-error',
        '-DCLIKA_VERSION="@0@"'.format(meson.project_version()),
        '-I', meson.current_source_dir(), '-I', meson.project_source_root(),
        '-isystem', toolkit / 'include', '-include', files('threads.cuh'),
        '-MD', '-MF', '@DEPFILE@', '-x', 'c++', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  endforeach
  emulator = custom_target(input: emulated_objects, output: 'libclika-cuda.so',
    command: [cxx, '-shared', '-Wl,--no-undefined', '@INPUT@', '-o', '@OUTPUT@'])
  custom_target(input: emulator, output: 'libcublasLt.so.' + nvcc_release.split('.')[0],
    command: ['ln', '-sf', 'libclika-cuda.so', '@OUTPUT@'], build_by_default: true)
endif

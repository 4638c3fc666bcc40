# The CUDA module, built for the CPU. With this folder in LD_LIBRARY_PATH it is the "cuda" device,
# and also the driver and the video decoder under GStreamer's own CUDA elements.
if cuda_objects.length() > 0
  toolkit = import('fs').parent(import('fs').parent(
    run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
  cxx = find_program('c++')
  emulated_objects = []
  foreach source : cuda_sources + files('cublas.cu', 'driver.cu', 'nvdec.cu', 'runtime.cu',
    'threads.cu')
    emulated_objects += custom_target(input: source, output: '@BASENAME@.o',
      depfile: '@BASENAME@.d',
      command: [cxx, '-std=c++20', '-O2', '-fPIC', '-fvisibility=hidden', '-fno-strict-aliasing',
        '-U_FORTIFY_SOURCE', '-fsanitize=alignment', '-fsanitize-undefined-trap-on-error',
        '-DCLIKA_VERSION="@0@"'.format(meson.project_version()),
        '-I', meson.current_source_dir(), '-I', meson.project_source_root(),
        '-isystem', toolkit / 'include', '-include', files('threads.cuh'),
        '-MD', '-MF', '@DEPFILE@', '-x', 'c++', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  endforeach
  refusals = []
  foreach name : [
    'cuCtxDisablePeerAccess', 'cuCtxEnablePeerAccess', 'cuCtxGetLimit', 'cuCtxSetLimit',
    'cuCtxSynchronize', 'cuEventCreate', 'cuEventDestroy_v2', 'cuEventRecord',
    'cuEventSynchronize', 'cuGetExportTable', 'cuGLGetDevices_v2', 'cuGraphicsGLRegisterBuffer',
    'cuGraphicsGLRegisterImage', 'cuGraphicsMapResources',
    'cuGraphicsResourceGetMappedPointer_v2', 'cuGraphicsResourceSetMapFlags_v2',
    'cuGraphicsSubResourceGetMappedArray', 'cuGraphicsUnmapResources',
    'cuGraphicsUnregisterResource', 'cuIpcCloseMemHandle', 'cuIpcGetEventHandle',
    'cuIpcGetMemHandle', 'cuIpcOpenEventHandle', 'cuIpcOpenMemHandle', 'cuLaunchKernel',
    'cuMemAlloc_v2', 'cuMemcpyDtoDAsync_v2', 'cuMemcpyDtoD_v2', 'cuMemcpyDtoHAsync_v2',
    'cuMemcpyDtoH_v2', 'cuMemcpyHtoDAsync_v2', 'cuMemcpyHtoD_v2', 'cuMemsetD2D16Async',
    'cuMemsetD2D16_v2', 'cuMemsetD2D32Async', 'cuMemsetD2D32_v2', 'cuMemsetD2D8Async',
    'cuMemsetD2D8_v2', 'cuModuleGetFunction', 'cuModuleLoadData', 'cuModuleUnload',
    'cuTexObjectCreate', 'cuTexObjectDestroy',
    'cuvidCtxLock', 'cuvidCtxLockCreate', 'cuvidCtxLockDestroy', 'cuvidCtxUnlock']
    refusals += '-Wl,--defsym,@0@=refuse'.format(name)
  endforeach
  emulator = custom_target(input: emulated_objects, output: 'libclika-cuda.so',
    command: [cxx, '-shared', '-Wl,--no-undefined', refusals, '@INPUT@', '-o', '@OUTPUT@'])
  foreach name : ['libcuda.so.1', 'libnvcuvid.so.1', 'libcublasLt.so.' + nvcc_release.split('.')[0]]
    custom_target(input: emulator, output: name, command: ['ln', '-sf', '@PLAINNAME@', '@OUTPUT@'],
      build_by_default: true)
  endforeach
endif

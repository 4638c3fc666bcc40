# The module is built by calling nvcc directly, since meson's own CUDA support does not know
# architecture-specific targets such as sm_90a.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda_host_sources = files(
  'memory.cu',
  'operators.cu',
  'pack.cu',
  'queue.cu',
  'staging.cu',
  'tuner.cu',
)
cuda_sources = cuda_host_sources + files(
  'attention.cu',
  'blas.cu',
  'depthwise.cu',
  'frames.cu',
  'indices.cu',
  'map.cu',
  'module.cu',
  'plain-product.cu',
  'ranking.cu',
  'rows.cu',
  'sieve.cu',
  'tensor-convolution.cu',
  'tensor-product.cu',
  'windows.cu',
)
cuda_objects = []
if nvcc.found()
  nvcc_release = run_command(nvcc, '--version', check: true).stdout().split('release ')[1]
  nvcc_is_recent = nvcc_release.split(',')[0].version_compare('>= 13.0')
  get_option('cuda').require(nvcc_is_recent, error_message: 'it needs CUDA 13.0 or later')
endif

if nvcc.found() and nvcc_is_recent
  nvcc_args = ['-std=c++20', '-O3', '-I', meson.project_source_root(),
    '-DCLIKA_VERSION="@0@"'.format(meson.project_version()),
    '-Xcompiler', '-fPIC,-fvisibility=hidden,-Wall']
  if get_option('werror')
    nvcc_args += ['--Werror', 'all-warnings']
  endif
  gencodes = []
  foreach target : get_option('gpu_targets')
    gencodes += '-gencode=arch=compute_@0@,code=@1@'.format(target.split('_')[1], target)
  endforeach

  foreach source : cuda_sources
    # nvcc reads a file again for each target, even one with no kernel.
    targets = source in cuda_host_sources ? gencodes[0] : gencodes
    cuda_objects += custom_target(input: source, output: '@BASENAME@.o', depfile: '@BASENAME@.d',
      command: [nvcc, nvcc_args, targets, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@',
        '-o', '@OUTPUT@'])
  endforeach
endif

# Compiled once for each instruction set.
cpu_set_sources = files(
  'attention/attention.c',
  'attention/block-float.c',
  'attention/block-int16.c',
  'attention/blocks.c',
  'attention/few-queries.c',
  'convolution/choose.c',
  'convolution/depthwise-patch.c',
  'convolution/depthwise-slide.c',
  'convolution/depthwise.c',
  'convolution/direct.c',
  'convolution/epilogue.c',
  'convolution/int16-row.c',
  'convolution/int16-rows.c',
  'convolution/int16-tile.c',
  'convolution/int16-weights.c',
  'convolution/panel.c',
  'convolution/stem-int16.c',
  'convolution/stem.c',
  'convolution/tile-narrow.c',
  'convolution/tile.c',
  'convolution/transposed.c',
  'convolution/winograd-transforms.c',
  'convolution/winograd.c',
  'copy.c',
  'doubles.c',
  'elementwise.c',
  'extreme.c',
  'fold-typed.c',
  'formula.c',
  'frame-warp.c',
  'frame.c',
  'instance-norm.c',
  'int8/depthwise.c',
  'int8/direct.c',
  'int8/elementwise.c',
  'int8/finish.c',
  'int8/images.c',
  'int8/layer.c',
  'int8/stage.c',
  'int8/tile.c',
  'matmul/matmul.c',
  'matmul/tiles.c',
  'pool.c',
  'recurrent.c',
  'reduction.c',
  'resize.c',
  'rows.c',
  'sampling.c',
  'softmax.c',
  'table.c',
  'term-typed.c',
  'term.c',
)
# Compiled once.
cpu_common_sources = files(
  'cache.c',
  'convolution/fetch.c',
  'convolution/split.c',
  'dispatch.c',
  'loops.c',
  'share.c',
)

cpu_set_args = {}
foreach name, flags : {
  'avx512': ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma'],
  # Takes AVX2's code wherever it has none of its own.
  'avxvnni': ['-mavx2', '-mfma', '-mavxvnni', '-DCLIKA_SET_AVX2'],
  'avx2': ['-mavx2', '-mfma'],
  'neon': [],
  'baseline': [],
}
  cpu_set_args += {name: flags + ['-fno-math-errno', '-DCLIKA_SET=' + name,
    '-DCLIKA_SET_NAME="@0@"'.format(name), '-DCLIKA_SET_' + name.to_upper()]}
endforeach

cpu_sets_by_family = {'x86_64': ['avx512', 'avxvnni', 'avx2', 'baseline'], 'aarch64': ['neon']}
cpu_common_args = []
cpu_set_extra_args = []
# Instrumented, each set takes many minutes to compile. The fuzzers take one, with ASan alone.
# ThreadSanitizer is there for the code around the kernels, and takes that one as it is.
if get_option('fuzzers') or get_option('b_sanitize') == 'thread'
  cpu_sets_by_family += {'x86_64': ['baseline']}
  # An absent operand is a null pointer, to which they add 0.
  cpu_common_args += ['-DCLIKA_ONLY_BASELINE', '-fno-sanitize=pointer-overflow']
  cpu_set_extra_args += (get_option('fuzzers')
    ? ['-fno-sanitize=undefined,fuzzer-no-link', '-D__SANITIZE_ADDRESS__']
    : ['-fno-sanitize=thread'])
endif
cpu_set_libraries = []
foreach name : cpu_sets_by_family.get(host_machine.cpu_family(), ['baseline'])
  cpu_set_libraries += static_library('clika-kernels-' + name, cpu_set_sources,
    include_directories: root_include,
    c_args: cpu_set_args[name] + cpu_set_extra_args,
    gnu_symbol_visibility: 'hidden',
    pic: true)
endforeach

cpu_kernels_dep = declare_dependency(
  link_with: static_library('clika-kernels', cpu_common_sources,
    include_directories: root_include,
    c_args: cpu_common_args,
    link_whole: cpu_set_libraries,
    gnu_symbol_visibility: 'hidden',
    pic: true),
  include_directories: root_include,
  dependencies: m_dep)

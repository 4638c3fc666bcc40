executable('frame-to-input', 'frame-to-input.c',
  dependencies: [clika_internal_dep, dependency('gstreamer-check-1.0'),
    dependency('gstreamer-video-1.0')])
executable('convolution', 'convolution.c', dependencies: cpu_kernels_dep)
executable('gemm', 'gemm.c', dependencies: [cpu_kernels_dep, openblas_dep])
executable('replay', 'replay.c', dependencies: clika_internal_dep,
  build_rpath: '$ORIGIN/../../engine')
executable('track', 'track.c', dependencies: clika_internal_dep)
executable('overlay', 'overlay.c',
  dependencies: [clika_internal_dep, gstclika_dep, dependency('gstreamer-check-1.0')])
executable('attention', 'attention.c', dependencies: cpu_kernels_dep)
executable('live-sound', 'live-sound.c',
  dependencies: [m_dep, dependency('gstreamer-app-1.0'), dependency('gstreamer-base-1.0')])
executable('decoding', 'decoding.c', dependencies: clika_internal_dep)
executable('element', 'element.c', '../elements/models.c',
  include_directories: root_include, dependencies: gst_video_dep)
executable('eager', 'eager.c', include_directories: root_include, dependencies: clika_dep)
shared_module('repeat', 'repeat.c', dependencies: clika_dep)

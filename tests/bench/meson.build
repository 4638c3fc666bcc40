gst_app_dep = dependency('gstreamer-app-1.0')

executable('analyze', 'analyze.c', include_directories: root_include, dependencies: clika_dep)
executable('attention', 'attention.c', dependencies: cpu_kernels_dep)
executable('convolution', 'convolution.c', dependencies: cpu_kernels_dep)
executable('eager', 'eager.c', include_directories: root_include, dependencies: clika_dep)
executable('feed', 'feed.c', include_directories: root_include, dependencies: gst_app_dep)
executable('live-sound', 'live-sound.c', include_directories: root_include,
  dependencies: [m_dep, gst_app_dep, dependency('gstreamer-base-1.0')])
shared_module('repeat', 'repeat.c', dependencies: clika_dep)
executable('replay', 'replay.c', dependencies: clika_internal_dep,
  build_rpath: '$ORIGIN/../../engine')
executable('track', 'track.c', dependencies: clika_internal_dep)

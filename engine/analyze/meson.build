engine_sources += files(
  'analyzer.c',
  'clip.c',
  'history.c',
  'job.c',
  'lane.c',
  'regions.c',
  'stitch.c',
  'tensor-job.c',
  'tiles.c',
)

engine_sources += files(
  'assignment.c',
  'association.c',
  'fence-text.c',
  'fences.c',
  'motion.c',
  'tracker.c',
)

engine_sources += files(
  'activity.c',
  'ctc.c',
  'transcriber.c',
  'vocabulary.c',
  'whisper-decoder.c',
  'whisper-search.c',
  'whisper.c',
)

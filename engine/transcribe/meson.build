engine_sources += files(
  'ctc.c',
  'transcriber.c',
  'vocabulary.c',
  'whisper-decoder.c',
  'whisper-search.c',
  'whisper.c',
)

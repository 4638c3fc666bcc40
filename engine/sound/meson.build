engine_sources += files('arrangement.c', 'background.c', 'cmvn.c', 'enhancement-reader.c',
  'features.c', 'feeder.c', 'fifo.c', 'gate.c', 'input.c', 'listener.c', 'medium.c', 'mel.c',
  'metadata.c', 'output.c', 'score-reader.c', 'segments.c', 'spectrum.c', 'transcription.c',
  'vector-readers.c', 'windowed.c', 'windows.c')
engine_deps += dependency('kissfft-float')

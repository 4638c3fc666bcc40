engine_sources += files('features.c', 'medium.c', 'mel.c', 'spectrum.c')
engine_deps += dependency('kissfft-float')

engine_deps += dependency('libprotobuf-c')
# Newer releases deprecate the first name.
protoc = find_program('protoc-c', 'protoc', native: true)
engine_sources += custom_target('onnx-proto',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@',
            '--c_out=@OUTDIR@', '@INPUT@'])
engine_sources += files(
  'file.c',
  'function.c',
  'node.c',
  'outline.c',
  'reader.c',
  'signature.c',
  'sort.c',
  'sparse.c',
  'stored.c',
  'tensor.c',
  'unsupported.c',
)

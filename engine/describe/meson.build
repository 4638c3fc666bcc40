builtin_files = {
  'families': [
    'yolov8.modelinfo',
    'yolov5.modelinfo',
    'yolov10.modelinfo',
    'yolov10-obb.modelinfo',
    'yolov7-nms.modelinfo',
    'yolox.modelinfo',
    'yolo-classify.modelinfo',
    'yolo-semantic.modelinfo',
    'yolo-depth.modelinfo',
    'yolo-rtdetr.modelinfo',
    'yolo-rtdetr-table.modelinfo',
    'detr.modelinfo',
    'rtdetr.modelinfo',
    'rtdetr-list.modelinfo',
    'ssd.modelinfo',
    'tensorflow.modelinfo',
    'torchvision.modelinfo',
    'yunet.modelinfo',
    'scrfd.modelinfo',
    'ultraface.modelinfo',
    'arcface.modelinfo',
    'sface.modelinfo',
    'deeplab.modelinfo',
    'selfie.modelinfo',
    'rvm.modelinfo',
    'modnet.modelinfo',
    'u2net.modelinfo',
    'depth-anything.modelinfo',
    'midas.modelinfo',
    'espcn.modelinfo',
    'esrgan.modelinfo',
    'ppocr-det.modelinfo',
    'ppocr-rec.modelinfo',
    'silero-vad.modelinfo',
    'silero-vad-v4.modelinfo',
    'silero-vad-v3.modelinfo',
    'firered-vad.modelinfo',
    'firered-aed.modelinfo',
    'gtcrn.modelinfo',
    'wespeaker.modelinfo',
  ],
  'labels': ['coco.txt', 'coco91.txt', 'face.txt', 'foreground.txt', 'person.txt', 'text.txt',
    'voc.txt', 'speech.txt', 'firered.txt'],
}
builtin_tables = configuration_data()
foreach builtin_folder, builtin_names : builtin_files
  entries = ''
  foreach file : builtin_names
    text = fs.read(builtin_folder / file).replace('\\', '\\\\').replace('"', '\\"')
    entries += '{"@0@", "@1@"},'.format(fs.stem(file), text.replace('\n', '\\n'))
  endforeach
  builtin_tables.set(builtin_folder, entries)
endforeach

engine_sources += configure_file(input: 'builtin.c.in', output: 'builtin.c',
  configuration: builtin_tables)
engine_sources += files('boxes.c', 'constant.c', 'description.c', 'family.c', 'hub-picture.c',
  'hub.c', 'keys.c', 'label-file.c', 'label-table.c', 'label-yaml.c', 'metadata.c', 'modelinfo.c',
  'pairing.c', 'picture-medium.c', 'picture-task.c', 'picture.c', 'ports.c', 'print.c', 'scores.c',
  'settings.c', 'signature.c', 'state.c', 'tensor-medium.c', 'vocabulary.c', 'wiring.c')
engine_deps += dependency('yaml-0.1')

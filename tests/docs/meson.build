# For test_reference.py.
executable('list-elements', 'list-elements.c', dependencies: gst_video_dep)

# The examples that need nothing else from the checkout.
install_data('archive.py', 'census.py', 'objects.c', install_dir: docdir / 'examples')

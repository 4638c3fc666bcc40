# PyGObject belongs to the system's Python, which need not be the first on the PATH.
foreach name : ['/usr/bin/python3', 'python3']
  python = find_program(name, required: false)
  if python.found()
    answer = run_command(python, '-I', '-c', 'import gi; print(gi.__path__[0])', check: false)
    has_python_binding = answer.returncode() == 0
    if has_python_binding
      break
    endif
  endif
endforeach
if not has_python_binding
  subdir_done()
endif

system_overrides = answer.stdout().strip() / 'overrides'
# The same place in our prefix: lib/python3/dist-packages/gi/overrides, on Debian.
overrides = get_option('prefix') / 'lib/python' + system_overrides.split('/python')[-1]
product += fs.copyfile('Clika.py', install: true, install_dir: overrides)
wanted_in += {overrides / 'Clika.py': system_overrides}

foreach name : ['blame', 'gdb', 'languages', 'where']
  test(
    name,
    find_program(name + '_test.sh'),
    suite: 'debug',
    protocol: 'tap',
    timeout: 600,
    depends: rewind,
    env: {'BUILD': meson.project_build_root()},
  )
endforeach

# Black-box tests: the real command, and a real guest.
racy_programs = []
foreach name : ['abba_deadlock', 'lost_wakeup', 'nonatomic_counter', 'spin_wait']
  foreach suffix, flags : {'': [], '_fixed': ['-DFIXED']}
    racy_programs += executable(
      name + suffix,
      '../races' / name + '.c',
      c_args: flags,
      dependencies: dependency('threads'),
      override_options: ['optimization=2', 'b_sanitize=none', 'b_coverage=false'],
    )
  endforeach
endforeach

tricks = executable('tricks', 'programs/tricks.c', kwargs: guest_program)

foreach name : ['check', 'determinism', 'host', 'host_runs', 'long', 'mount', 'read', 'refusal', 'run', 'inspect', 'shell', 'tracking', 'travel']
  test(
    name,
    find_program(name + '_test.sh'),
    suite: name == 'long' ? ['e2e', 'long'] : 'e2e',
    protocol: 'tap',
    timeout: 600,
    depends: [rewind, racy_programs, tricks],
    env: {'BUILD': meson.project_build_root()},
  )
endforeach

fault = shared_module(
  'fault',
  'programs/fault.c',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)

foreach name, suite : {'container': 'e2e', 'podman': ['e2e', 'long']}
  test(
    name,
    find_program(name + '_test.sh'),
    suite: suite,
    protocol: 'tap',
    timeout: 600,
    depends: [rewind, racy_programs, tricks],
    env: {'BUILD': meson.project_build_root()},
  )
endforeach

foreach name : ['crash', 'share', 'storage']
  test(
    name,
    find_program(name + '_test.sh'),
    suite: 'e2e',
    protocol: 'tap',
    timeout: 600,
    depends: [rewind, racy_programs, fault],
    env: {'BUILD': meson.project_build_root()},
  )
endforeach

varied_programs = [executable('manners', 'programs/manners.c', kwargs: guest_program)]
foreach name : ['day_rollover', 'readdir_order', 'short_write', 'sleep_for_worker']
  foreach suffix, flags : {'': [], '_fixed': ['-DFIXED']}
    varied_programs += executable(
      name + suffix,
      '../races' / name + '.c',
      kwargs: guest_program + {'c_args': guest_program['c_args'] + flags},
    )
  endforeach
endforeach

foreach name : ['services', 'vary']
  test(
    name,
    find_program(name + '_test.sh'),
    suite: 'e2e',
    protocol: 'tap',
    timeout: 600,
    depends: [rewind, racy_programs, varied_programs, tricks],
    env: {'BUILD': meson.project_build_root()},
  )
endforeach

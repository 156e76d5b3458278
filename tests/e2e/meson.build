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

scenarios = executable('scenarios', 'programs/scenarios.c', kwargs: guest_program)

fault = shared_module(
  'fault',
  'programs/fault.c',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)

network = shared_module(
  'network',
  'programs/network.c',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)

varied_programs = []
foreach name : ['careless', 'io_false_alarms', 'posix_checks', 'promises', 'read_clock', 'timeouts']
  varied_programs += executable(name, 'programs' / name + '.c', kwargs: guest_program)
endforeach
foreach name : [
  'day_rollover',
  'equal_timestamps',
  'readdir_order',
  'short_write',
  'sleep_for_worker',
]
  foreach suffix, flags : {'': [], '_fixed': ['-DFIXED']}
    varied_programs += executable(
      name + suffix,
      '../races' / name + '.c',
      kwargs: guest_program + {'c_args': guest_program['c_args'] + flags},
    )
  endforeach
endforeach

# What such a test gives to test(), here and in the folders that follow.
black_box = {
  'protocol': 'tap',
  'timeout': 600,
  'depends': [rewind, racy_programs, varied_programs, scenarios, fault, network],
  'env': {'BUILD': meson.project_build_root()},
}

fake_runner = executable('fake_runner', '../suite/fake_runner.c', kwargs: guest_program)
with_fake_runner = black_box + {'depends': black_box['depends'] + [fake_runner]}

foreach name : [
  'causes',
  'check',
  'container',
  'crash',
  'damage',
  'determinism',
  'fidelity',
  'fixtures',
  'harness',
  'host',
  'host_runs',
  'inspect',
  'io',
  'mount',
  'read',
  'refusal',
  'run',
  'secrets',
  'services',
  'share',
  'sharing',
  'shell',
  'space',
  'storage',
  'tracking',
  'travel',
  'vary',
]
  test(name, find_program(name + '_test.sh'), suite: 'e2e', kwargs: black_box)
endforeach

foreach name : ['io_programs', 'long', 'podman', 'release']
  test(name, find_program(name + '_test.sh'), suite: ['e2e', 'long'], kwargs: black_box)
endforeach

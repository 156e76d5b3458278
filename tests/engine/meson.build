rig_needs = [support_dep, engine_dep, meson.get_compiler('c').find_library('m')]
rig_dep = declare_dependency(
  link_with: static_library(
    'rig',
    'board.c',
    'mischief.c',
    'native.c',
    'opcodes.c',
    'program.c',
    'program_instruction.c',
    'rig.c',
    'scene.c',
    'solo.c',
    dependencies: rig_needs,
  ),
  dependencies: rig_needs,
)

programs = []
foreach name : ['event', 'fuzz', 'instruction', 'looking', 'memory', 'model', 'probe', 'program', 'x87_math']
  programs += executable(name + '_test', name + '_test.c', dependencies: rig_dep)
  test(name, programs[-1], suite: 'engine', kwargs: cmocka)
endforeach

test(
  'elsewhere',
  find_program('elsewhere_test.sh'),
  suite: 'engine',
  protocol: 'tap',
  timeout: 600,
  depends: [rewind, racy_programs, programs],
  env: {'BUILD': meson.project_build_root()},
)

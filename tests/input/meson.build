input_test_needs = [input_dep, support_dep]
input_fixture = static_library(
  'fixture',
  'fixture.c',
  'image.c',
  'layers.c',
  dependencies: input_test_needs,
)

foreach name : ['cache', 'catalog', 'dates', 'directory', 'host', 'layer', 'property', 'refusal', 'tar']
  program = executable(
    name + '_test',
    name + '_test.c',
    link_with: input_fixture,
    dependencies: input_test_needs,
  )
  test(name, program, suite: 'input', kwargs: cmocka)
endforeach

test(
  'guest',
  find_program('guest_test.sh'),
  args: rewind,
  suite: 'input',
  protocol: 'tap',
  timeout: 300,
)

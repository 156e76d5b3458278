foreach name : ['causes', 'conflicts', 'undirected']
  program = executable(name + '_test', name + '_test.c', dependencies: [support_dep, search_dep])
  test(name, program, suite: 'search', kwargs: cmocka)
endforeach
show_history = executable('show_history', 'show_history.c', dependencies: search_dep)
event_loop_test = find_program('event_loop_test.sh')
test(
  'event_loop',
  find_program('env'),
  args: ['ONLY=test_hashes', event_loop_test.full_path()],
  suite: 'search',
  kwargs: black_box,
)
test('event_loop_kinds', event_loop_test, suite: ['search', 'long'], kwargs: black_box)

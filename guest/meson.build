# The kernel and init end up beside the command, as guest/kernel and guest/init.
guest_kernel = custom_target(
  'kernel',
  output: 'kernel',
  command: [find_program('linux/build'), '@OUTPUT@'],
  depend_files: files(
    'abi.h',
    'layout.h',
    'linux/config',
    'linux/hooks.patch',
    'linux/platform/Kbuild',
    'linux/platform/call.c',
    'linux/platform/clock.c',
    'linux/platform/cores.c',
    'linux/platform/device.c',
    'linux/platform/disk.c',
    'linux/platform/files.c',
    'linux/platform/freeze.c',
    'linux/platform/hold.c',
    'linux/platform/hooks.h',
    'linux/platform/host.c',
    'linux/platform/layout.c',
    'linux/platform/listing.c',
    'linux/platform/output.c',
    'linux/platform/platform.h',
    'linux/platform/random.c',
    'linux/platform/services.c',
    'linux/platform/setup.c',
    'linux/platform/short_io.c',
    'linux/platform/stall.c',
    'linux/platform/threads.c',
    'linux/platform/vary.c',
  ),
  console: true,
  build_by_default: true,
)

# For `rewind shell` in a root that has no shell. It is no part of any run.
custom_target(
  'busybox',
  output: 'busybox',
  command: ['install', '-m', '644', find_program('busybox').full_path(), '@OUTPUT@'],
  build_by_default: true,
)

# For programs that run in the guest: the same bytes whatever kind of build this is.
guest_program = {
  'c_args': ['-fno-pie', '-fno-sanitize=all', '-ffile-prefix-map=' + meson.project_source_root() + '=.'],
  'link_args': ['-static', '-no-pie', '-fno-sanitize=all', '-s', '-Wl,--build-id=none'],
  'override_options': ['optimization=2', 'b_sanitize=none', 'b_lto=false'],
  'include_directories': includes,
}

guest_init = executable(
  'init',
  'init/builder.c',
  'init/builder_log.c',
  'init/builder_outputs.c',
  'init/builder_variables.c',
  'init/command.c',
  'init/explain.c',
  'init/helpers.c',
  'init/inspect.c',
  'init/inspect_files.c',
  'init/inspect_packages.c',
  'init/inspect_shell.c',
  'init/inspect_view.c',
  'init/main.c',
  'init/monitor.c',
  'init/root.c',
  'init/streams.c',
  'init/supervise.c',
  'init/system.c',
  'init/user.c',
  'init/variation.c',
  'init/waits.c',
  dependencies: dependency('libcrypto', static: true),
  kwargs: guest_program,
)

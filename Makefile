# The commands that people type. Meson does the building, and scripts/ the rest.

.PHONY: all test test-long lint demo bench bundle desktop clean
.PHONY: configured product install install-symbols uninstall packages
.NOTPARALLEL:

PREFIX ?= /usr/local

all: configured
	@ninja -C build $(NINJAFLAGS)

# All but the tests.
product: configured
	@ninja -C build $(NINJAFLAGS) rewind guest/kernel guest/init guest/busybox

configured:
	@scripts/setup build $(call needs,$(MAKECMDGOALS))
	@test -e build/build.ninja || meson setup build

# The groups of scripts/packages that the goals need, so that one question covers them all.
needs = $(patsubst test-long,test long debian podman packages,$(patsubst bench,bench debian,\
	$(filter test test-long lint demo bench packages,$1)))

test: all
	@scripts/test quick $(TESTS)

test-long: all
	@scripts/test long $(TESTS)

lint: all
	@scripts/lint $(FILES)

demo: all
	@scripts/demo

bench: all
	@python3 -B bench/main.py $(BENCH)

install install-symbols: product
	@packaging/install-build build --prefix "$(PREFIX)" --destdir="$(DESTDIR)" \
		$(if $(filter install-symbols,$@),--symbols)

uninstall:
	@packaging/uninstall "$(DESTDIR)$(PREFIX)"

packages: product
	@packaging/release build/packages build

bundle: product
	@scripts/bundle build/bundle build

desktop: all
	@app/desktop/install build/rewind

clean:
	rm -rf build

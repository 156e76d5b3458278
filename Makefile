# The commands that people type. Meson does the building, and scripts/ the rest.

.PHONY: all test test-long lint demo bench bundle desktop clean
.NOTPARALLEL:

all:
	@scripts/setup build $(call needs,$(MAKECMDGOALS))
	@test -e build/build.ninja || meson setup build
	@ninja -C build $(NINJAFLAGS)

# The groups of scripts/packages that the goals need, so that one question covers them all.
needs = $(patsubst test-long,test long debian podman,$(patsubst bench,bench debian,\
	$(filter test test-long lint demo bench,$1)))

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

bundle: all
	@scripts/bundle build/bundle build

desktop: all
	@app/desktop/install build/rewind

clean:
	rm -rf build

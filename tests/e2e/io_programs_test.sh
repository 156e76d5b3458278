#!/bin/bash
# Well-made programs of the host's survive --vary io, with no allowance made for any of them.
# shellcheck disable=SC2016 # the guest's shell expands what is in single quotes
# shellcheck source=tests/e2e/lib.sh
. "$(dirname "$0")/lib.sh"
export PATH=/usr/bin:/bin
TRIALS=$((12 * ${REWIND_TEST_EFFORT:-1}))

# survives ARGUMENT...
survives() {
    expect 0 rewind check --json --vary io --schedules "$TRIALS" "$@"
    holds ".found == false and .runs == $TRIALS + 1"
}

test_coreutils_and_the_shells() {
    cat >script <<'END'
seq 20000 >a
cat a | tee b | sort -R | sort -n | dd bs=8192 iflag=fullblock status=none | cmp - a
cp a c; install a d; split -n 3 a part; cat part* | cmp - b
base64 a | base64 -d | tac | tac | tr 0 x | tr x 0 | cut -c1- | uniq | sha256sum >sum
sha256sum <d | cmp - sum
tar cf - a b | gzip | gzip -d | tar xOf - b | tail -n 1 | grep -x 20000
cat >here <<THERE
$(cat a)
THERE
timeout 60 cat here | wc -l | grep -x 20000
for word in one two three; do echo $word; done | while read -r word; do echo $word; done | wc -l | grep -x 3
END
    survives -- sh -c 'bash -e -o pipefail script && dash -e script'
}

test_binutils_and_make() {
    cat >Makefile <<'END'
parts = one.o two.o three.o
all: program
	./program
	nm parts.a | grep -c ' T ' | grep -x 3
	objdump -d program | grep -c ret | grep -x 3
	objcopy program copy && strip copy && readelf -a copy | wc -l && ./copy
program: start.o parts.a
	ld -o $@ $^
parts.a: $(parts)
	ar rc $@ $^ && ranlib $@
start.o:
	echo '.globl _start; _start: call one; call two; call three; mov $$60, %eax; xor %edi, %edi; syscall' | as -o $@
%.o:
	{ echo '.globl $*; $*: ret; .data'; seq -f '.long %g' $(shell seq 3000 | wc -l); } | as -o $@
END
    survives -- make -j3 --output-sync
}

test_git() {
    survives -- sh -ec 'export HOME=$PWD
        git config --global user.name n; git config --global user.email n@example.org
        git init -q one; cd one
        for i in 1 2 3; do seq $i 7 30000 >file$i; git add .; git commit -qm $i; done
        git gc -q; git clone -q --no-local . ../two
        git daemon --listen=127.0.0.1 --export-all --detach --base-path="$HOME"
        until git ls-remote git://127.0.0.1/one; do sleep 1; done
        git clone -q git://127.0.0.1/one ../three; cd ../three
        git rm -q file1; git commit -qm 4; git push -q ../two HEAD:refs/heads/new; git -C ../two fsck
        git archive HEAD | tar xO file2 | cmp - ../one/file2'
}

test_cpython() {
    cat >script.py <<'END'
import asyncio, http.server, multiprocessing, signal, subprocess, threading, urllib.request

DATA = bytes(range(256)) * 1200
for number in signal.SIGWINCH, signal.SIGALRM, signal.SIGCHLD:
    signal.signal(number, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)

assert subprocess.run(["cat"], input=DATA, capture_output=True).stdout == DATA
with multiprocessing.Pool(2) as pool:
    assert pool.map(bytes, [DATA] * 3) == [DATA] * 3

class Echo(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

server = http.server.HTTPServer(("127.0.0.1", 0), Echo)
threading.Thread(target=server.handle_request).start()
assert urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}", DATA).read() == DATA

async def echo(reader, writer):
    writer.write(await reader.readexactly(len(DATA)))
    writer.close()

async def main():
    await asyncio.start_server(echo, "127.0.0.1", 7000)
    reader, writer = await asyncio.open_connection("127.0.0.1", 7000)
    writer.write(DATA)
    assert await reader.read() == DATA
    child = await asyncio.create_subprocess_exec("cat", stdin=-1, stdout=-1)
    assert (await child.communicate(DATA))[0] == DATA

asyncio.run(main())
signal.setitimer(signal.ITIMER_REAL, 0)
END
    survives --tty -- python3 script.py
}

# The server is part of the command, so that it is varied too.
test_postgresql() {
    cp "$TOP/examples/stock/database" .
    survives --setup './database create' -- sh -ec 'export PGUSER=shop PGDATABASE=postgres
        ./database serve &
        until pg_isready -h localhost; do sleep 0.2; done
        seq 20000 >numbers
        psql -h localhost -c "create table t (n int)" -c "copy t from stdin" <numbers
        psql -h /tmp/stock-database -Atc "select n from t order by n" | cmp - numbers
        psql -h localhost -c "create database other" -c checkpoint
        pg_dump -h localhost | psql -h localhost -v ON_ERROR_STOP=1 other
        psql -h localhost -Atc "copy t to stdout" other | cmp - numbers
        kill -INT $!; wait $!'
}

run_tests

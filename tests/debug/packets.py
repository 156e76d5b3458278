"""Sends seeded, ill-formed packets to a gdb server, which must answer each."""

import random
import socket
import sys

NAMES = """? g P m M Z z Hg Hc T qRcmd, qGetTLSAddr: QPassSignals: qXfer:features:read: vCont;s
    qXfer:threads:read: qXfer:auxv:read: vFile:open: vFile:pread: vFile:close: bs
    qXfer:libraries-svr4:read: qfThreadInfo qThreadExtraInfo, qProcessInfo s""".split()
FIELDS = ["", "0", "1", "2", "-1", "10", "p64.64", "p", "zz", "f" * 16, "7" * 40, "7fffffffe000"]

chance = random.Random(1)
client = socket.socket(socket.AF_UNIX)
client.connect(sys.argv[1])
client.settimeout(60)
stream = client.makefile("rb")


def ask(packet):
    client.sendall(f"${packet}#00".encode())
    while True:
        reply = b"".join(iter(lambda: stream.read(1) or sys.exit(f"died of {packet}"), b"#"))
        stream.read(2)
        reply = reply.partition(b"$")[2]
        if reply == b"OK" or not reply.startswith(b"O"):
            return reply


for _ in range(3000):
    fields = [chance.choice(FIELDS) + chance.choice(",:;=") for _ in range(chance.randrange(4))]
    ask(chance.choice(NAMES) + "".join(fields)[:-1])
assert ask("vCont?") == b"vCont;c;C;s;S"

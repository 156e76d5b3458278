CFLAGS ?= -O1 -g -Wall -Wextra

build/tickets_test: tickets_test.c tickets.c tickets.h
	mkdir -p build
	$(CC) $(CFLAGS) -pthread -o $@ tickets_test.c tickets.c -lsqlite3

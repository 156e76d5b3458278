BUILD = build
CFLAGS ?= -O2 -g -Wall -Wextra

$(BUILD)/pool_test: pool_test.c pool.c pool.h
	mkdir -p $(BUILD)
	$(CC) $(CFLAGS) -pthread -o $@ pool_test.c pool.c $(LDFLAGS)

.PHONY: test check clean
test check: $(BUILD)/pool_test
	$(BUILD)/pool_test

clean:
	rm -f $(BUILD)/pool_test

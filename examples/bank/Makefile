BUILD = build
SDK ?= ../../sdk
CFLAGS ?= -O2 -g -Wall -Wextra

$(BUILD)/bank_test: bank_test.c bank.c bank.h
	mkdir -p $(BUILD)
	$(CC) $(CFLAGS) -I$(SDK)/c -pthread -o $@ bank_test.c bank.c $(LDFLAGS)

.PHONY: test check clean
test check: $(BUILD)/bank_test
	$(BUILD)/bank_test

clean:
	rm -f $(BUILD)/bank_test

# The fuzzers, and the tests under sanitizers. ASan's tests and the fuzzers share one build.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= page stamp probe filter kernel_text print dat ktr
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%)

# Warnings are gcc's business: clang's differ.
sanitized = BUILD=$(BUILD)/$(1) CC=clang-22 WERROR=-w \
	CFLAGS='-O1 -gline-tables-only -fno-omit-frame-pointer $(2)'
ASAN_FLAGS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

$(FUZZERS): %: %.o $(BUILD)/libktrace.a
	$(LINK) -fsanitize=fuzzer $(BUILD)/libktrace.a $(LIBS)

$(BUILD)/tests/fuzz/ktr $(BUILD)/tests/fuzz/dat: $(BUILD)/tests/fuzz/commands.o \
	$(filter-out %/main.o,$(call objects,cmd))

$(BUILD)/tests/fuzz/ktr: $(BUILD)/tests/fuzz/scramble.o
$(BUILD)/tests/fuzz/ktr: override LDFLAGS += -Wl,--wrap=instances_split

$(BUILD)/tests/fuzz/seeds: %: %.o $(BUILD)/libktrace.a
	$(LINK) $(LIBS)

offline-programs: $(BUILD)/ktrace $(UNIT_TESTS)
fuzzers: $(FUZZERS) $(BUILD)/tests/fuzz/seeds

sanitizer-setup: setup
	@packaging/install-packages sanitize
	@$(PARALLEL) test-programs

fuzz: sanitizer-setup
	@$(PARALLEL) -s $(call sanitized,asan,$(ASAN_FLAGS)) fuzzers
	BUILD=$(BUILD) tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-sanitizers: sanitizer-setup
	@$(PARALLEL) -s $(call sanitized,asan,$(ASAN_FLAGS)) offline-programs fuzzers
	@$(PARALLEL) -s $(call sanitized,tsan,-fsanitize=thread) offline-programs
	BUILD=$(BUILD) tests/fuzz/sanitized $(FUZZ_TARGETS)

.PHONY: offline-programs fuzzers sanitizer-setup fuzz test-sanitizers

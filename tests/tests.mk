# Targets for tests, lint, the demo and the benchmark. Those that users call install what they need.

UNIT_TESTS := $(call programs,tests/unit)
WORKLOADS := $(call programs,tests/workloads)
C_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' 2>/dev/null)
SCRIPT_FOLDERS := .ci completions $(SOURCE_FOLDERS)
SCRIPTS = $(shell grep -rslIE '^\#!.*[/ ](sh|bash|bats)$$|^\# shellcheck shell' $(SCRIPT_FOLDERS))
ZSH_SCRIPTS = $(shell grep -rslIE '^\#!.*zsh$$|^\#compdef' $(SCRIPT_FOLDERS))
PARALLEL = $(MAKE) --no-print-directory -j$(shell nproc)

$(UNIT_TESTS): %: %.o $(call objects,tests/support) $(BUILD)/libktrace.a
	$(LINK) $(LIBS) -lcmocka

$(WORKLOADS): %: %.o
	$(LINK)

-include tests/*/*.mk

test-programs: $(BUILD)/ktrace $(UNIT_TESTS) $(WORKLOADS)

setup:
	@packaging/install-packages build guest test

# The longest first, so that all cores stay busy to the end.
SUITES := nobpf 6.1 cli unit

test: setup
	@$(PARALLEL) test-programs static manual
	tests/run $(SUITES)

test-kernels: setup
	@$(PARALLEL) test-programs
	tests/run nobpf 6.1 5.10 6.1-rt newest

demo:
	@packaging/install-packages build guest
	@$(PARALLEL) all
	@tests/demo

test-fleet: setup
	@$(PARALLEL) all
	tests/fleet/run

bench: setup
	@$(PARALLEL) test-programs
	@tests/bench/run

lint:
	@packaging/install-packages build guest test lint
	clang-format-22 --dry-run -Werror $(C_FILES)
	shellcheck -x $(SCRIPTS)
	for script in $(ZSH_SCRIPTS); do zsh -n $$script || exit; done
	tests/check-includes
	@$(PARALLEL) -k lint-manual $(patsubst %.c,$(BUILD)/%.tidy,$(filter %.c,$(C_FILES)))

# The analyzer's default budget for a function, 225,000, would take a third of CI's time.
TIDY_FLAGS = $(ALL_CPPFLAGS) $(C_STANDARD) -Xclang -analyzer-config -Xclang max-nodes=10000

$(BUILD)/%.tidy: %.c $(BUILD)/%.o .clang-tidy
	@clang-tidy-22 --quiet $< -- $(TIDY_FLAGS) >$@ 2>&1 || { cat $@; exit 1; }

format:
	clang-format-22 -i $(C_FILES)

.PHONY: test-programs setup test test-kernels test-fleet demo bench lint lint-manual format

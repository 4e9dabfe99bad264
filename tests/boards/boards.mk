# The Arm builds: offline tests under qemu-user, and recording on Debian's Arm kernels.

BOARDS := arm64 armhf

# As a sanitizer does, the emulator adds memory and time of its own, so tests do not bound those.
test-boards: setup
	@packaging/install-packages boards
	@$(PARALLEL) test-programs
	@for board in $(BOARDS); do $(PARALLEL) CROSS=$$board board-programs || exit; done
	@for board in $(BOARDS); do SANITIZED=qemu BUILD=build/$$board/emulated tests/run cli unit || exit; done
	tests/run boards

ifdef EMULATOR
# Scripts that stand in for the programs, so that the kernel needs no binfmt entry.
EMULATED := $(patsubst $(BUILD)/%,$(BUILD)/emulated/%,$(BUILD)/ktrace $(UNIT_TESTS))

$(EMULATED): $(BUILD)/emulated/%: $(BUILD)/%
	@mkdir -p $(@D)
	printf '#!/bin/sh\nexec %s "$$@"\n' '$(EMULATOR) $(abspath $<)' >$@
	chmod +x $@

board-programs: $(EMULATED) $(WORKLOADS) static
endif

# The kernel cannot probe Thumb code.
ifeq ($(CROSS),armhf)
$(BUILD)/tests/workloads/probed.o: ALL_CFLAGS += -marm
endif

.PHONY: test-boards board-programs

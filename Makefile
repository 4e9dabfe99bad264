ifeq ($(origin CROSS),command line)
include packaging/cross.mk
endif

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
VERSION := 0.2.0
C_STANDARD := -std=gnu23

# pkg-config name = Debian package
LIBRARIES := libtracefs=libtracefs-dev libtraceevent=libtraceevent-dev \
	libtracecmd=libtracecmd-dev libzstd=libzstd-dev libxxhash=libxxhash-dev \
	jansson=libjansson-dev zlib=zlib1g-dev libelf=libelf-dev libdw=libdw-dev \
	sqlite3=libsqlite3-dev nettle=nettle-dev libseccomp=libseccomp-dev
MODULES := $(foreach pair,$(LIBRARIES),$(firstword $(subst =, ,$(pair))))

ALL_CPPFLAGS = -I. -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
	-DKTRACE_VERSION='"$(VERSION)"' $(LIBRARY_FLAGS) $(CPPFLAGS)
ALL_CFLAGS = $(C_STANDARD) -Wall -Wextra $(WERROR) -pthread $(CFLAGS)
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(MODULES) 2>/dev/null))
LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(MODULES) 2>/dev/null) -liberty -lm
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^

SOURCE_FOLDERS := cmd plugins latency lib packaging man tests
sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(call sources,$(1)))
programs = $(patsubst %.c,$(BUILD)/%,$(call sources,$(1)))

all: $(BUILD)/ktrace

$(BUILD)/ktrace: $(call objects,cmd) $(BUILD)/libktrace.a
	$(LINK) $(LIBS)

$(BUILD)/libktrace.a: $(call objects,plugins latency lib)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.o: %.c Makefile | packages $(BUILD)/compiler-checked
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Only before compiling, so that 'sudo make install' works whichever cc root has.
$(BUILD)/compiler-checked: | packages
	@printf '#if __GNUC__ < 16 && __clang_major__ < 22\n#error\n#endif\n' | $(CC) -E - >/dev/null 2>&1 || { \
		echo "ktrace is C23 and needs GCC 16 or Clang 22, which '$(CC)' is not. Name one with CC=." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

packages:
	@command -v $(lastword $(PKG_CONFIG)) >/dev/null || missing=' pkg-config'; \
	$(PKG_CONFIG) --exists $(MODULES) 2>/dev/null || for pair in $(LIBRARIES); do \
		$(PKG_CONFIG) --exists $${pair%=*} 2>/dev/null || missing="$$missing $${pair#*=}"; \
	done; \
	[ "$$($(CC) -print-file-name=libiberty.a 2>/dev/null)" != libiberty.a ] || missing="$$missing libiberty-dev"; \
	command -v scdoc >/dev/null || [ -z "$(filter install,$(MAKECMDGOALS))" ] || missing="$$missing scdoc"; \
	[ -z "$$missing" ] || { echo "Missing packages:$$missing. 'make deps' installs them." >&2; exit 1; }

clean:
	rm -rf $(BUILD)

include packaging/packaging.mk
-include man/man.mk
include tests/tests.mk

-include $(shell find $(addprefix $(BUILD)/,$(SOURCE_FOLDERS)) -type f -name '*.d' 2>/dev/null)
.PHONY: all packages clean
.SECONDARY:
.DELETE_ON_ERROR:

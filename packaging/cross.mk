# make CROSS=arm64 or CROSS=armhf: builds in build/$(CROSS), against Debian 12's libraries, which
# are unpacked into the cache.

TRIPLET.arm64 := aarch64-linux-gnu
TRIPLET.armhf := arm-linux-gnueabihf
TRIPLET := $(or $(TRIPLET.$(CROSS)),$(error CROSS is arm64 or armhf, not $(CROSS)))

SYSROOT := $(shell packaging/install-packages $(CROSS) >&2 && \
	packaging/sysroot bookworm $(CROSS) $$(packaging/install-packages --list libraries) libcmocka-dev \
	libgcc-12-dev systemtap-sdt-dev)
$(if $(SYSROOT),,$(error the libraries for $(CROSS) could not be fetched))

BUILD ?= build/$(CROSS)
# Debian's cross GCC is older than 16.
CC := clang-22 --target=$(TRIPLET) --sysroot=$(SYSROOT)
AR := $(TRIPLET)-ar
PKG_CONFIG := env PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
# Not with -L, which would also take the program's own "/" for the sysroot.
EMULATOR := qemu-$(firstword $(subst -, ,$(TRIPLET))) $(wildcard $(SYSROOT)/usr/lib/ld-linux-*) \
	--library-path $(SYSROOT)/usr/lib/$(TRIPLET)
MANUAL_KTRACE = $(EMULATOR) $(BUILD)/ktrace

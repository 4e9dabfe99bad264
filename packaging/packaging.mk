# Installing, the tarball, the Debian package and the static binary.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
BASH_COMPLETIONS ?= $(PREFIX)/share/bash-completion/completions
# Debian's zsh looks in site-functions only under /usr/local.
ZSH_FOLDER = $(if $(and $(filter /usr,$(PREFIX)),$(wildcard /etc/debian_version)),vendor-completions,site-functions)
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/$(ZSH_FOLDER)

deps:
	@packaging/install-packages build

install: $(BUILD)/ktrace install-manual
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/ktrace"

uninstall: uninstall-manual
	rm -f "$(DESTDIR)$(BINDIR)/ktrace"

RELEASE := ktrace-$(VERSION)

dist:
	@packaging/dist $(BUILD)/$(RELEASE).tar.gz

deb: dist
	@packaging/install-packages build deb
	@packaging/deb $(BUILD)/$(RELEASE).tar.gz

# Debian has no static libtracecmd. A file of packaging/static comes before the archive, and so
# replaces the member that needs it.
STATIC_MODULES := $(filter-out libtracecmd,$(MODULES))
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(STATIC_MODULES)) -liberty -lm

static: $(BUILD)/static/ktrace

$(BUILD)/static/ktrace: $(call objects,cmd packaging/static) $(BUILD)/libktrace.a
	@mkdir -p $(@D)
	$(LINK) -static -s -Wl,--gc-sections,--wrap=dlopen,--wrap=getpwnam,--wrap=initgroups $(STATIC_LIBS)

.PHONY: deps install uninstall install-manual uninstall-manual dist deb static

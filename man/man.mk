# The manual pages and the completions. The pages quote ktrace's own --help, so making them runs
# MANUAL_KTRACE. Where nothing can run it, "make install MANUAL_KTRACE=" leaves them out.

MANUAL_KTRACE ?= $(BUILD)/ktrace
PAGE_NAMES := $(patsubst man/%.scd,%,$(wildcard man/*.scd))
PAGES := $(if $(MANUAL_KTRACE),$(addprefix $(BUILD)/man/,$(PAGE_NAMES)))
installed_page = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))"

manual: $(PAGES)

$(PAGES): $(BUILD)/man/%: man/%.scd $(BUILD)/ktrace man/page $(wildcard man/*.awk docs/*.md) | packages
	@mkdir -p $(@D)
	man/page $< $(MANUAL_KTRACE) >$@

lint-manual: manual
	mandoc -Tlint $(PAGES)

install-manual: manual
	$(foreach page,$(PAGES),install -D -m 644 $(page) $(call installed_page,$(page)) &&) true
	install -D -m 644 completions/ktrace.bash "$(DESTDIR)$(BASH_COMPLETIONS)/ktrace"
	install -D -m 644 completions/_ktrace "$(DESTDIR)$(ZSH_COMPLETIONS)/_ktrace"

uninstall-manual:
	rm -f $(foreach page,$(PAGE_NAMES),$(call installed_page,$(page)))
	rm -f "$(DESTDIR)$(BASH_COMPLETIONS)/ktrace" "$(DESTDIR)$(ZSH_COMPLETIONS)/_ktrace"

.PHONY: manual lint-manual install-manual uninstall-manual

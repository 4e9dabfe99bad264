# A ktrace with the view that docs/architecture.md gives as an example.
EXAMPLE := $(BUILD)/tests/workloads/example-view

$(EXAMPLE).c: docs/architecture.md
	@mkdir -p $(@D)
	sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< >$@
	echo 'const struct view *const views[] = { &forks_view, NULL };' >>$@

# Its table of views comes before the archive, and so replaces that of plugins/views.c.
$(EXAMPLE): $(EXAMPLE).c $(call objects,cmd) $(BUILD)/libktrace.a
	$(LINK) $(ALL_CPPFLAGS) $(LIBS)

test-programs: $(EXAMPLE)

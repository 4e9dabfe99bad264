# The long campaigns of faults. CAMPAIGNS chooses some: make torture CAMPAIGNS=kill
torture: setup
	@$(PARALLEL) test-programs
	tests/torture/run $(CAMPAIGNS)

.PHONY: torture

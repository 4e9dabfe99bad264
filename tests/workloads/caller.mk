$(BUILD)/tests/workloads/caller: override LDFLAGS += -static

$(BUILD)/tests/workloads/make-dat: override LDFLAGS += -Wl,--no-as-needed -lz -lzstd

$(BUILD)/tests/bench/replay: %: %.o $(BUILD)/libktrace.a
	$(LINK) $(LIBS)

test-programs: $(BUILD)/tests/bench/replay

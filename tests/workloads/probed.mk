# One program in each form that a probe must handle. Unoptimised, so that every call is made.
PROBED := $(BUILD)/tests/workloads/probed
PROBED_FLAGS := -O0 -g -fno-omit-frame-pointer -fno-builtin -pthread

$(PROBED).o: ALL_CFLAGS += $(PROBED_FLAGS) -fPIE

$(PROBED)-fixed: tests/workloads/probed.c | $(PROBED)
	$(CC) $(C_STANDARD) $(PROBED_FLAGS) -fno-PIE -no-pie -o $@ $<

$(PROBED)-stripped: $(PROBED)
	objcopy --only-keep-debug $< $@.debug
	objcopy --strip-all --add-gnu-debuglink=$@.debug $< $@

$(PROBED)-%.so: tests/probed/plugin.c | $(PROBED)
	$(CC) $(C_STANDARD) $(PROBED_FLAGS) -DNAME=$* -shared -fPIC -o $@ $<

$(PROBED)-shapes: tests/probed/shapes.cc | $(PROBED)
	$(CXX) -std=c++23 $(PROBED_FLAGS) -o $@ $<

test-programs: $(addprefix $(PROBED)-,fixed stripped first.so other.so shapes)

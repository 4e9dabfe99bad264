/* A digit for the kind and a digit for the machine; the operands of a USDT note; then probes. */
#include "lib/capture/probe_arguments.h"
#include "lib/capture/probe_spec.h"
#include "tests/fuzz/fuzz.h"

/* What goes to the kernel must stay one command. */
static void check(const struct probe_request *probe, const struct operands *operands)
{
	struct buf line = {};
	struct error err;

	vec_for_each(argument, &probe->arguments)
		operands_put_argument(operands, *argument, &line, &err);
	REQUIRE(!strpbrk(buf_string(&line), "\n#"));
	REQUIRE(*probe->name && !strchr(probe->name, '\n'));
	REQUIRE(is_inert(bytes_of(probe->event)) && !strpbrk(probe->event, " /*?["));
	buf_free(&line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const unsigned machines[] = { EM_X86_64, EM_386, EM_AARCH64, EM_ARM, EM_RISCV };
	struct wire in = wire_over((struct bytes){ data, size });
	enum probe_kind kind = (wire_byte(&in) & 15) % (PROBE_USDT + 1);
	struct elf_symbol symbol = { .address = 0x4000, .name = "counter" };
	struct binary binary = { .machine = machines[(wire_byte(&in) & 15) % COUNT_OF(machines)],
				 .symbols = { &symbol, 1, 1 } };
	char *note_text = take_text(&in, "\n\n");
	struct probe_spec spec = {};
	struct operands operands;
	struct error err;

	if (kind == PROBE_USDT)
		operands_of_usdt(&binary, &(struct usdt_site){ .arguments = note_text }, 8,
				 &operands);
	else
		operands_of_call(binary.machine, 8, &operands);
	while (wire_left(&in)) {
		char *text = take_text(&in, "\n\n");
		const char *event = probe_spec_add(&spec, kind, text, &err);

		if (event) {
			REQUIRE(probe_spec_find(&spec, event) ==
				&spec.list.items[spec.list.len - 1]);
			check(probe_spec_find(&spec, event), &operands);
		}
		free(text);
	}
	probe_spec_free(&spec);
	free(note_text);
	return 0;
}

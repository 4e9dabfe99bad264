/* Records that the test kernels do not make: other word sizes, trace_printk, stale bytes. */
#include "lib/trace/redact.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/trace/print/print.h"
#include "tests/support/script.h"

#include "tests/support/unit.h"

struct machine {
	unsigned long_size;
	bool big_endian;
	uint64_t text, module, object;
};

static const struct machine machines[] = {
	{ 8, false, 0xffffffff9ae12340, 0xffffffffc0a51000, 0xffff8f3c41d2e680 },
	{ 8, true, 0xc000000004e12340, 0xc008000001a51000, 0xc00000003fd2e680 },
	{ 4, false, 0xc0412340, 0xbf051000, 0xee52e680 },
	{ 4, true, 0x80412340, 0x7f051000, 0x9e52e680 },
};

struct scene {
	const struct machine *machine;
	struct source *source;
	struct trace *trace;
	uint8_t record[256];
	struct buf text, bytes; /* of the redacted events */
};

static void begin(struct scene *scene, const struct machine *machine)
{
	*scene = (struct scene){ machine, script_open(), .text = {} };
	scene->trace = script_add_trace(scene->source, machine->long_size, machine->big_endian);
	symbols_add(&scene->trace->symbols, machine->text, 0x100, 0, bytes_of("core"),
		    bytes_of(""));
	symbols_add(&scene->trace->symbols, machine->module, 0x80, 0, bytes_of("plug"),
		    bytes_of("mod"));
	symbols_sort(&scene->trace->symbols);
}

static size_t put_word(struct scene *scene, size_t at, uint64_t value)
{
	store_number(scene->record + at, scene->machine->long_size, trace_swaps(scene->trace),
		     value);
	return at + scene->machine->long_size;
}

static void put_text(struct scene *scene, size_t at, const char *text)
{
	memcpy(scene->record + at, text, strlen(text) + 1);
}

static int take(void *context, const struct batch *batch, struct error *)
{
	struct scene *scene = context;
	struct printer *printer = printer_new();

	batch_for_each(event, batch) {
		printer_event(printer, event, &scene->text);
		buf_put(&scene->bytes, event->data, event->size);
	}
	printer_free(printer);
	return 0;
}

/* Returns the text of the events, having checked that their bytes hold no original. */
static const char *redact(struct scene *scene)
{
	const struct machine *machine = scene->machine;
	const uint64_t originals[] = { machine->text, machine->module, machine->object };
	struct error err;

	scene->source = redact_apply(scene->source, &err);
	assert_int_equal(source_each(scene->source, take, scene, &err), 0);
	assert_null(memmem(buf_string(&scene->bytes), scene->bytes.len, "secret", 6));
	for (size_t at = 0; at + machine->long_size <= scene->bytes.len; at++) {
		uint64_t word = load_number(scene->bytes.data + at, machine->long_size,
					    trace_swaps(scene->trace));

		for (size_t i = 0; i < COUNT_OF(originals); i++)
			assert_true(word - originals[i] >= 0x100);
	}
	return buf_string(&scene->text);
}

static void end(struct scene *scene)
{
	source_close(scene->source);
	buf_free(&scene->text);
	buf_free(&scene->bytes);
}

static void symbols_and_small_numbers_stay(void **)
{
	for (const struct machine *m = machines; m < machines + COUNT_OF(machines); m++) {
		struct scene scene;
		size_t at = 8;

		begin(&scene, m);
		at = put_word(&scene, at, m->text + 0x10);
		at = put_word(&scene, at, m->module + 0x7f);
		at = put_word(&scene, at, -22);
		at = put_word(&scene, at, 0x1234);
		at = put_word(&scene, at, m->object);
		script_add(
			scene.source,
			script_declare(
				scene.trace, "s", "e",
				m->long_size == 8 ? "unsigned long a[5]:8:40"
						  : "unsigned long a[5]:8:20",
				"\"%pS %pS %ld %lx\", REC->a[0], REC->a[1], REC->a[2], REC->a[3]"),
			scene.record, at);
		assert_string_equal(redact(&scene),
				    "core+0x10/0x100 plug+0x7f/0x80 [mod] -22 1234");

		/* Their distance would tell where the kernel is, since modules have a fixed area.
		 */
		const struct symbols *symbols = &scene.source->traces.items[0]->symbols;

		assert_true(symbols_find_name(symbols, "plug")->address -
				    symbols_find_name(symbols, "core")->address !=
			    m->module - m->text);
		end(&scene);
	}
}

static void trace_printk_arguments_are_repacked(void **)
{
	for (const struct machine *m = machines; m < machines + COUNT_OF(machines); m++) {
		const uint64_t format = m->text + 0x100000;
		char first[11], second[11], third[11];
		uint64_t pointer, same;
		struct scene scene;
		size_t at = 8;
		int number;

		begin(&scene, m);
		trace_add_string(scene.trace, format, bytes_of("%s %px %pI4 %*d%% %lx %pS\n"));
		at = put_word(&scene, at, m->text);
		at = put_word(&scene, at, format);
		put_text(&scene, at, "/secret/x");
		at = put_word(&scene, at + 12, m->object);
		put_text(&scene, at, "10.1.2.3");
		store_number(scene.record + at + 12, 4, trace_swaps(scene.trace), 1);
		store_number(scene.record + at + 16, 4, trace_swaps(scene.trace), -7);
		at = put_word(&scene, at + 20, m->object);
		at = put_word(&scene, at, m->text + 4);
		script_add(scene.source,
			   script_declare(scene.trace, "ftrace", "bprint",
					  m->long_size == 8 ? "unsigned long ip:8:8;const char * "
							      "fmt:16:8;u32 buf[]:24:0"
							    : "unsigned long ip:8:4;const char * "
							      "fmt:12:4;u32 buf[]:16:0",
					  "\"%ps: %s\", (void *)REC->ip, REC->fmt"),
			   scene.record, at);
		/* NOLINTNEXTLINE(*-string-to-number-conversion): the count is checked */
		assert_int_equal(sscanf(redact(&scene),
					"core: /%10[a-z]/%10[a-z] %" SCNx64
					" %10[a-z] %d%% %" SCNx64,
					first, second, &pointer, third, &number, &same),
				 6);
		assert_int_equal(number, -7);
		assert_int_equal(pointer, same);
		assert_non_null(strstr(scene.text.data, " core+0x4/0x100"));
		end(&scene);
	}
}

static void stale_bytes_and_raw_data_do_not_pass(void **)
{
	for (const struct machine *m = machines; m < machines + COUNT_OF(machines); m++) {
		struct scene scene;

		begin(&scene, m);
		put_text(&scene, 8, "sh");
		put_word(&scene, 16, m->object); /* after the end of the name */
		put_word(&scene, 24, m->object); /* in no field */
		put_word(&scene, 35, m->text);	 /* across the items of an array */
		store_number(scene.record + 48, 4, trace_swaps(scene.trace), 7 << 16 | 8);
		put_word(&scene, 52, m->module); /* before the dynamic data */
		put_text(&scene, 60, "secret");
		script_add(scene.source,
			   script_declare(
				   scene.trace, "s", "e",
				   "char comm[16]:8:16;u8 raw[16]:32:16;__rel_loc char[] path:48:4",
				   "\"%s %s\", REC->comm, __get_rel_str(path)"),
			   scene.record, 68);
		assert_int_equal(strlen(redact(&scene)), strlen("sh ") + 10);
		assert_memory_equal(scene.text.data, "sh ", 3);
		end(&scene);
	}
}

static void names_that_hold_an_address_or_the_host_are_replaced(void **)
{
	struct scene scene;

	begin(&scene, machines);
	json_object_set_new(scene.trace->meta, "host", json_string("secret.example.org"));
	json_object_set_new(scene.trace->meta, "later", json_pack("{s[s]}", "key", "secret"));
	put_text(&scene, 8, "nfs-secret/1");
	script_add(scene.source,
		   script_declare(scene.trace, "kprobes", "p_0xffffffff9ae12344",
				  "char comm[16]:8:16", "\"%s\", REC->comm"),
		   scene.record, 24);
	redact(&scene);

	const struct trace *copy = scene.source->traces.items[0];
	char *facts = json_dumps(copy->meta, 0);

	assert_null(strstr(facts, "secret"));
	assert_null(strstr(copy->types.items[1]->text, "9ae1"));
	free(facts);
	end(&scene);
}

static void a_return_register_may_hold_half_an_address(void **)
{
	struct scene scene;

	begin(&scene, machines);

	const struct event_type *type = script_declare(
		scene.trace, "ftrace", "exit", "unsigned long retval:8:8", "\"%lx \", REC->retval");

	script_add(scene.source, type, scene.record, put_word(&scene, 8, (uint32_t)-22));
	script_add(scene.source, type, scene.record, put_word(&scene, 8, 0x9af00120));
	assert_memory_equal(redact(&scene), "ffffffea ", 9);
	assert_null(strstr(scene.text.data, "9af00120"));
	end(&scene);
}

static void records_that_grow_all_arrive(void **)
{
	struct scene scene;

	begin(&scene, machines);

	const struct event_type *type =
		script_declare(scene.trace, "s", "e", "char text[]:8:0", "\"x\"");

	put_text(&scene, 8, "a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/q/r/s");
	for (int i = 0; i < 4000; i++)
		script_add(scene.source, type, scene.record, 48);
	assert_int_equal(strlen(redact(&scene)), 4000);
	assert_true(scene.bytes.len > 2 * BATCH_BYTES);
	end(&scene);
}

static void the_scope_keeps_only_its_cpus(void **)
{
	static const char *const scopes[][2] = {
		{ "the whole machine", "the whole machine" },
		{ "the whole machine, on CPUs 0", "the whole machine, on CPUs 0" },
		{ "cgroup secret, on CPUs 0,2-3", ", on CPUs 0,2-3" },
		{ "cgroup a, on CPUs secret", "" },
	};

	for (size_t i = 0; i < COUNT_OF(scopes); i++) {
		struct scene scene;

		begin(&scene, machines);
		json_object_set_new(scene.trace->meta, "scope", json_string(scopes[i][0]));
		redact(&scene);

		const char *scope = trace_meta(scene.source->traces.items[0], "scope");

		assert_null(strstr(scope, "secret"));
		assert_true(strlen(scope) >= strlen(scopes[i][1]));
		assert_string_equal(scope + strlen(scope) - strlen(scopes[i][1]), scopes[i][1]);
		end(&scene);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_and_small_numbers_stay),
		cmocka_unit_test(trace_printk_arguments_are_repacked),
		cmocka_unit_test(stale_bytes_and_raw_data_do_not_pass),
		cmocka_unit_test(names_that_hold_an_address_or_the_host_are_replaced),
		cmocka_unit_test(a_return_register_may_hold_half_an_address),
		cmocka_unit_test(records_that_grow_all_arrive),
		cmocka_unit_test(the_scope_keeps_only_its_cpus),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

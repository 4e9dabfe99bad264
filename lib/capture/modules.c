/* Keeps the symbols right while modules come and go, and take each other's addresses. */
#include "lib/base/io.h"
#include "lib/capture/kallsyms.h"
#include "lib/capture/session.h"

#define UNSEEN_SYMBOL "(unnamed)"

static bool is_same(const struct symbol *known, const struct symbol *symbol)
{
	return known && known->address == symbol->address && !strcmp(known->name, symbol->name) &&
	       !strcmp(known->module, symbol->module);
}

/* 0 if the module is not among them. */
static uint64_t last_load(const struct module_loads *loads, const char *module)
{
	uint64_t ts = 0;

	vec_for_each(load, loads)
		if (!strcmp(load->name, module))
			ts = load->ts;
	return ts;
}

static bool has_module(const struct symbols *symbols, const char *module)
{
	vec_for_each(symbol, &symbols->list)
		if (!strcmp(symbol->module, module))
			return true;
	return false;
}

/* When the first module was loaded that had gone again before its symbols could be read, or 0. */
static uint64_t first_unseen(const struct module_loads *loads, const struct symbols *present)
{
	vec_for_each(load, loads)
		if (load->ts != last_load(loads, load->name) || !has_module(present, load->name))
			return load->ts;
	return 0;
}

/* An unseen module may have been wherever one that has gone was, so those names end. */
static void end_departed(const struct symbols *known, const struct symbols *present, uint64_t since,
			 struct symbols *changes)
{
	vec_for_each(symbol, &known->list)
		if (*symbol->module && strcmp(symbol->name, UNSEEN_SYMBOL) != 0 &&
		    symbols_find(known, symbol->address, UINT64_MAX) == symbol &&
		    !is_same(symbols_find(present, symbol->address, UINT64_MAX), symbol))
			symbols_add(changes, symbol->address, symbol->size, since,
				    bytes_of(UNSEEN_SYMBOL), bytes_of("?"));
}

static void add_changes(struct symbols *known, const struct module_loads *loads)
{
	struct symbols present = {}, changes = {};

	kallsyms_load_modules(&present);

	uint64_t unseen = first_unseen(loads, &present);

	if (unseen)
		end_departed(known, &present, unseen, &changes);
	vec_for_each(symbol, &present.list) {
		uint64_t since = last_load(loads, symbol->module);

		if (since && !is_same(symbols_find(known, symbol->address, UINT64_MAX), symbol))
			symbols_add(&changes, symbol->address, symbol->size, since,
				    bytes_of(symbol->name), bytes_of(symbol->module));
	}
	vec_for_each(symbol, &changes.list)
		symbols_add(known, symbol->address, symbol->size, symbol->since,
			    bytes_of(symbol->name), bytes_of(symbol->module));
	symbols_sort(known);
	symbols_free(&present);
	symbols_free(&changes);
}

/* The first reading of the symbols cannot wait until an event needs it: the module may go again. */
static void read_first(struct capture *capture, const struct module_loads *loads)
{
	struct symbols *symbols = &capture->trace->symbols;

	capture_load_symbols(capture);
	vec_for_each(symbol, &symbols->list)
		symbol->since = last_load(loads, symbol->module);
	symbols->time_matters = true;
}

static bool events_have_symbols(const struct capture *capture)
{
	const json_t *names = json_object_get(capture->trace->meta, "events_enabled");

	for (size_t i = 0; i < json_array_size(names); i++) {
		const struct event_type *type = trace_type_named(
			capture->trace, json_string_value(json_array_get(names, i)));

		if (type && event_type_has_symbols(type))
			return true;
	}
	return false;
}

void capture_name_present_modules(struct capture *capture)
{
	char *modules = io_read_text("/proc/modules");

	if (modules && *modules && (capture->needs_symbols || events_have_symbols(capture)))
		capture_load_symbols(capture);
	free(modules);
}

void capture_follow_modules(struct capture *capture)
{
	struct module_loads loads = tasks_take_module_loads(capture->tasks);

	if (!loads.len)
		return;
	if (capture->symbols_loaded)
		add_changes(&capture->trace->symbols, &loads);
	else
		read_first(capture, &loads);
	capture->strings_loaded = false;
	vec_free(&loads);
}

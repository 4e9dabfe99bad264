#include "lib/trace/format.h"

#include <event-parse.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>

#include "lib/trace/format_lines.h"
#include "lib/trace/print/print.h"
#include "lib/trace/trace.h"

#define FORMAT_SIZE_LIMIT (1 << 20)
/* For trace_spend. libtraceevent's time counts too. */
#define PARSING_COST 2048
#define FIELD_COST 512

static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

void event_parser_lock(void)
{
	pthread_mutex_lock(&parser_lock);
	tep_set_loglevel(TEP_LOG_NONE);
}

void event_parser_unlock(void)
{
	pthread_mutex_unlock(&parser_lock);
}

/* Serials start again once no type is left, so that they stay small. */
static unsigned count_type(int change)
{
	static unsigned alive, next_serial;

	pthread_mutex_lock(&parser_lock);
	alive += change;
	next_serial = alive ? next_serial + (change > 0) : 0;

	unsigned serial = next_serial - 1;

	pthread_mutex_unlock(&parser_lock);
	return serial;
}

static enum event_role role_of(const struct event_type *type)
{
	static const char *const names[] = {
		[ROLE_MARKER] = "ftrace:print",
		[ROLE_BPRINT] = "ftrace:bprint",
		[ROLE_BPUTS] = "ftrace:bputs",
		[ROLE_KERNEL_STACK] = "ftrace:kernel_stack",
		[ROLE_USER_STACK] = "ftrace:user_stack",
		[ROLE_FUNCTION] = "ftrace:function",
		[ROLE_GRAPH_ENTRY] = "ftrace:funcgraph_entry",
		[ROLE_GRAPH_EXIT] = "ftrace:funcgraph_exit",
	};

	if (type->id == GAP_TYPE_ID)
		return ROLE_GAP;
	for (size_t role = 0; role < COUNT_OF(names); role++)
		if (names[role] && !strcmp(names[role], type->full_name))
			return role;
	return ROLE_PLAIN;
}

/* Names reach every output, so one from a file may hold nothing that needs escaping. */
static char *plain_name(const char *name)
{
	char *copy = mem_strndup(name, 127);

	for (char *c = copy; *c; c++)
		if (*c <= ' ' || *c > '~' || strchr("\"'\\,;<>&=", *c) ||
		    (c == copy && strchr("+-@", *c)))
			*c = '_';
	return copy;
}

struct event_type *event_type_new(const struct trace *trace, const char *system, struct bytes text,
				  struct error *err)
{
	char head[256], name[128], id[8];

	snprintf(head, sizeof(head), "%.*s", (int)MIN(text.len, sizeof(head)), text.data);
	if (text.len > FORMAT_SIZE_LIMIT ||
	    sscanf(head, "name: %127s ID: %7[0-9]", name, id) != 2 ||
	    strtoul(id, nullptr, 10) > UINT16_MAX) {
		error_format(err, "an event format is malformed or larger than 1 MB");
		return nullptr;
	}

	struct event_type *type = mem_new(struct event_type);

	type->trace = trace;
	type->id = strtoul(id, nullptr, 10);
	type->serial = count_type(1);
	type->system = plain_name(system);
	type->name = plain_name(name);
	type->full_name =
		*system ? mem_printf("%s:%s", type->system, type->name) : mem_strdup(type->name);
	type->text = mem_dup(text.data, text.len);
	type->role = role_of(type);
	return type;
}

static bool is_number_size(unsigned size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool holds_chars(const char *c_type)
{
	const char *word = strstr(c_type, "char");

	/* libtraceevent also takes arrays of u8 for strings; those are addresses and raw data. */
	return word && !strstr(c_type, "unsigned") && !strchr(c_type, '*') &&
	       (word == c_type || word[-1] == ' ');
}

static void add_field(struct event_type *type, const struct tep_format_field *from)
{
	if (from->offset < 0 || from->size < 0 || from->offset > RECORD_SIZE_LIMIT - from->size)
		return;

	struct field *field = &type->fields[type->field_count++];
	bool is_stack = event_type_is_stack(type) && !strcmp(from->name, "caller");

	*field = (struct field){
		.name = plain_name(from->name),
		.c_type = mem_strdup(from->type),
		.offset = from->offset,
		.size = from->size,
		.element_size = is_number_size(from->elementsize) ? from->elementsize : 1,
		.is_signed = from->flags & TEP_FIELD_IS_SIGNED,
		.is_pointer = from->flags & TEP_FIELD_IS_POINTER,
		.swap = type->role == ROLE_GAP ? HOST_IS_BIG_ENDIAN : trace_swaps(type->trace),
	};
	if (from->flags & TEP_FIELD_IS_DYNAMIC && from->size == 4) {
		field->place = from->flags & TEP_FIELD_IS_RELATIVE ? FIELD_REL_LOC : FIELD_DATA_LOC;
	} else if (!from->size || is_stack) {
		/* A stack's format says caller[8], whatever its depth. */
		field->place = FIELD_TAIL;
		field->size = 0;
	}
	if (field->place == FIELD_FIXED && !(from->flags & TEP_FIELD_IS_ARRAY) &&
	    is_number_size(field->size))
		field->element_size = field->size;
	else if (holds_chars(from->type) && strcmp(type->full_name, "ftrace:raw_data") != 0)
		field->kind = FIELD_STRING;
	else
		field->kind = FIELD_ARRAY;
	if (field->kind == FIELD_STRING)
		field->element_size = 1;
	else if (field->place == FIELD_TAIL && strstr(from->type, "long") &&
		 !strstr(from->type, "long long"))
		field->element_size = type->trace->long_size;
	if (field->kind == FIELD_NUMBER && !field->swap)
		field->reading = field->size == 8			? READ_LONG
				 : field->size == 4 && field->is_signed ? READ_INT
									: READ_OTHER;
	type->fixed_size = MAX(type->fixed_size, (unsigned)field->offset + field->size);
}

/* libtraceevent gets only the fields: the print format is slow to parse and is compiled apart. */
static void parse_fields(struct event_type *type)
{
	struct tep_event *parsed = nullptr;
	struct buf text = {};

	event_parser_lock();

	struct tep_handle *tep = mem_check(tep_alloc());

	tep_set_long_size(tep, type->trace->long_size);
	if (format_lines_clean(type->text, &text) &&
	    !tep_parse_format(tep, &parsed, text.data, text.len, "any")) {
		const struct tep_format *format = &parsed->format;

		type->fields =
			mem_zalloc(format->nr_common + format->nr_fields, sizeof(struct field));
		for (const struct tep_format_field *at = format->common_fields; at; at = at->next)
			add_field(type, at);
		type->common_count = type->field_count;
		for (const struct tep_format_field *at = format->fields; at; at = at->next)
			add_field(type, at);
	}
	tep_free(tep);
	event_parser_unlock();
	buf_free(&text);
}

void event_type_parse(struct event_type *type)
{
	if (type->parsed)
		return;
	type->parsed = true;
	type->fixed_size = type->role == ROLE_GAP ? GAP_RECORD_SIZE : RECORD_HEADER_SIZE;
	if (trace_spend(type->trace, PARSING_COST))
		parse_fields(type);
	trace_spend(type->trace, FIELD_COST * type->field_count);
	type->program = print_compile(type);
}

void event_type_free(struct event_type *type)
{
	if (!type)
		return;
	count_type(-1);
	print_program_free(type->program);
	for (unsigned i = 0; i < type->field_count; i++) {
		free(type->fields[i].name);
		free(type->fields[i].c_type);
	}
	free(type->fields);
	free(type->system);
	free(type->name);
	free(type->full_name);
	free(type->text);
	free(type);
}

const struct field *event_type_field(const struct event_type *type, const char *name)
{
	for (unsigned i = 0; i < type->field_count; i++)
		if (!strcmp(type->fields[i].name, name))
			return &type->fields[i];
	return nullptr;
}

const struct field *event_type_field_of(const struct event_type *type, const char *name,
					enum field_kind kind)
{
	const struct field *field = event_type_field(type, name);

	return field && field->kind == kind ? field : nullptr;
}

bool event_type_has_symbols(const struct event_type *type)
{
	bool has = type->role == ROLE_BPRINT;

	for (unsigned i = 0; i < type->field_count; i++)
		has |= type->fields[i].is_symbol;
	return has;
}

static bool glob_matches(const char *pattern, const char *name)
{
	return !fnmatch(pattern, name, FNM_CASEFOLD);
}

bool event_name_matches(const char *pattern, const char *system, const char *name)
{
	/* trace-cmd also takes system/event. */
	size_t split = strcspn(pattern, ":/");
	char first[128];

	if (!pattern[split])
		return !strcasecmp(pattern, "all") || glob_matches(pattern, name) ||
		       glob_matches(pattern, system);
	snprintf(first, sizeof(first), "%.*s", (int)split, pattern);
	return (!split || glob_matches(first, system)) &&
	       (!pattern[split + 1] || glob_matches(pattern + split + 1, name));
}

bool event_full_name_matches(const char *pattern, const char *full_name)
{
	size_t split = strcspn(full_name, ":");
	char *system = mem_strndup(full_name, split);
	bool matches =
		full_name[split] && event_name_matches(pattern, system, full_name + split + 1);

	free(system);
	return matches;
}

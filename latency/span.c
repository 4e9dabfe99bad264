/* From one event or marker to another: of the same task, or with the same value of a key. */
#include "latency/span.h"

#include <inttypes.h>
#include <xxhash.h>

#include "latency/opens.h"

#define LONGEST_NUMBER 20

enum {
	START,
	END,
	SIDES
};

struct side {
	const char *marker;
	size_t marker_len;
	char *key; /* or NULL */
};

struct spans {
	struct side sides[SIDES];
	struct opens opens;
};

/* A key as it is compared, and its text if it is no number. */
struct key {
	uint64_t value;
	struct bytes text;
};

/* Digits count as their number, so that a marker can meet an event's field. */
static struct key key_from_text(struct bytes text)
{
	uint64_t value = 0;
	size_t at = 0;

	for (; at < MIN(text.len, LONGEST_NUMBER - 1) && (unsigned)(text.data[at] - '0') < 10; at++)
		value = value * 10 + text.data[at] - '0';
	if (at && at == text.len)
		return (struct key){ .value = value };
	return (struct key){ XXH3_64bits(text.data, text.len), text };
}

/* In a marker the key is a word such as id=17. */
static bool find_in_marker(struct bytes text, const char *name, struct key *key)
{
	size_t len = strlen(name);

	for (size_t at = 0, end; at < text.len; at = end + 1) {
		for (end = at; end < text.len && text.data[end] > ' ' && text.data[end] != ',';)
			end++;
		if (end - at > len && text.data[at + len] == '=' &&
		    !memcmp(text.data + at, name, len)) {
			*key = key_from_text(
				(struct bytes){ text.data + at + len + 1, end - at - len - 1 });
			return true;
		}
	}
	return false;
}

/* False if the event is not this side of a span. */
static bool key_of(const struct side *side, const struct field *field, const struct event *event,
		   struct key *key)
{
	*key = (struct key){ .value = task_key(event) };
	if (side->marker) {
		struct bytes text = field_string(field, event);

		return text.len >= side->marker_len &&
		       !memcmp(text.data, side->marker, side->marker_len) &&
		       (!side->key || find_in_marker(text, side->key, key));
	}
	if (field && field->kind == FIELD_NUMBER)
		key->value = field_number(field, event);
	else if (field)
		*key = key_from_text(field->kind == FIELD_STRING ? field_string(field, event)
								 : field_bytes(field, event));
	return true;
}

static void end_span(struct pairing *pairing, const struct open *open, const struct event *event,
		     const struct key *key)
{
	const struct side *side = &((struct spans *)pairing->state)->sides[START];
	json_t *card = pairing_add(pairing, &(struct sample){ .start = open->start,
							      .end = event->ts,
							      .task = &open->task,
							      .cpu = open->cpu });

	if (!card || !side->key)
		return;
	json_object_set_new(card, "key",
			    key->text.data ? json_traced(key->text)
					   : json_sprintf("%" PRIu64, key->value));
	json_object_set_new(card, "end_pid", json_integer(event->task->pid));
	card_set_detail(card, "%s=%s, ended by %s (pid %d) on CPU %u", side->key,
			json_member_text(card, "key"), event->task->comm, event->task->pid,
			event->cpu);
}

/* An event that is both ends one span and starts the next. */
static void take(struct pairing *pairing, const struct binding *binding, const struct event *event)
{
	struct spans *spans = pairing->state;
	struct open open, *added;
	struct key key;

	if (binding->flags & 1 << END &&
	    key_of(&spans->sides[END], binding->fields[END], event, &key) &&
	    opens_take(&spans->opens, key.value, &open))
		end_span(pairing, &open, event, &key);
	if (!(binding->flags & 1 << START) ||
	    !key_of(&spans->sides[START], binding->fields[START], event, &key))
		return;
	if (opens_take(&spans->opens, key.value, &open)) {
		if (pairing_is_sound(pairing, open.start))
			pairing->latency->unended += family_has(&pairing->family, open.task.pid);
		else
			pairing_drop(pairing, open.task.pid);
	}
	pairing->latency->unended += opens_add(&spans->opens, key.value, event, &added);
}

static void refuse_key(struct pairing *pairing, const struct event_type *type, const char *key)
{
	struct buf fields = {};

	for (unsigned i = type->common_count; i < type->field_count; i++)
		buf_printf(&fields, " %s,", type->fields[i].name);
	pairing_fail(pairing, "%s has no field '%s' for --key; it has%s common_pid",
		     type->full_name, key, buf_string(&fields));
	buf_free(&fields);
}

static void bind_side(struct pairing *pairing, const struct event_type *type,
		      struct binding *binding, unsigned which)
{
	const struct latency_options *options = &pairing->latency->options;
	const char *operand = which == START ? options->start : options->end;
	const char *comma = options->key ? strchr(options->key, ',') : nullptr;
	struct side *side = &((struct spans *)pairing->state)->sides[which];

	side->marker = span_marker_text(operand);
	side->marker_len = side->marker ? strlen(side->marker) : 0;
	if (options->key && !side->key)
		side->key = comma && which == END
				    ? mem_strdup(comma + 1)
				    : mem_strndup(options->key, strcspn(options->key, ","));
	if (side->marker ? type->role != ROLE_MARKER
			 : !event_name_matches(operand, type->system, type->name))
		return;
	if (side->marker || side->key) {
		binding->fields[which] = event_type_field(type, side->marker ? "buf" : side->key);
		if (!binding->fields[which]) {
			refuse_key(pairing, type, side->marker ? "buf" : side->key);
			return;
		}
	}
	binding->flags |= 1U << which;
	binding->take = take;
}

static void bind(struct pairing *pairing, const struct event_type *type, struct binding *binding)
{
	bind_side(pairing, type, binding, START);
	bind_side(pairing, type, binding, END);
}

static void release(void *state)
{
	struct spans *spans = state;

	free(spans->sides[START].key);
	free(spans->sides[END].key);
	opens_free(&spans->opens);
}

const struct latency_kind span_kind = {
	.name = "span",
	.title = "Time",
	.noun = "span",
	.events = "",
	.operands = 2,
	.state_size = sizeof(struct spans),
	.bind = bind,
	.release = release,
};

#include "lib/capture/count_spec.h"

static const struct {
	const char *word;
	enum count_key_kind kind;
} words[] = {
	{ "pid", KEY_PID },	{ "common_pid", KEY_PID },
	{ "comm", KEY_COMM },	{ "common_comm", KEY_COMM },
	{ "cpu", KEY_CPU },	{ "common_cpu", KEY_CPU },
	{ "stack", KEY_STACK }, { "user_stack", KEY_USER_STACK },
};

static int refuse(const struct event_type *type, const char *word, bool needs_number,
		  struct error *err)
{
	const char *before = "; it has ";

	error_format(err, "%s has no %sfield '%s'", type->full_name, needs_number ? "number " : "",
		     word);
	for (unsigned i = type->common_count; i < type->field_count; i++) {
		if (needs_number && type->fields[i].kind != FIELD_NUMBER)
			continue;
		error_append(err, "%s%s", before, type->fields[i].name);
		before = ", ";
	}
	if (!needs_number)
		error_append(err, "\n--by also takes pid, comm, cpu, stack and user_stack");
	return -1;
}

static int find_key(struct count_key *key, const struct event_type *type, const char *word,
		    struct error *err)
{
	const struct field *field = event_type_field(type, word);

	*key = (struct count_key){ KEY_FIELD, field };
	if (field && field >= type->fields + type->common_count)
		return 0;
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!strcmp(words[i].word, word)) {
			*key = (struct count_key){ words[i].kind, nullptr };
			return 0;
		}
	}
	return field ? 0 : refuse(type, word, false, err);
}

static int find_number(const struct field **field, const struct event_type *type, const char *word,
		       struct error *err)
{
	*field = word ? event_type_field_of(type, word, FIELD_NUMBER) : nullptr;
	return word && !*field ? refuse(type, word, true, err) : 0;
}

int count_fields_find(struct count_fields *fields, const struct count_spec *spec,
		      const struct event_type *type, struct error *err)
{
	for (size_t i = 0; i < spec->by_count; i++)
		if (find_key(&fields->keys[i], type, spec->by[i], err))
			return -1;
	if (find_number(&fields->sum, type, spec->sum, err))
		return -1;
	return find_number(&fields->hist, type, spec->hist, err);
}

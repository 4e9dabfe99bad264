#include "plugins/sqlite_names.h"

#include <ctype.h>

const char *const sql_fixed_tables[] = {
	"events", "event_types", "tasks", "gaps", "provenance", nullptr,
};

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

bool sql_names(const char *query, const char *name)
{
	size_t len = strlen(name);

	for (const char *at = query; len && (at = strcasestr(at, name)); at++)
		if ((at == query || !is_word_character(at[-1])) && !is_word_character(at[len]))
			return true;
	return false;
}

bool sql_has_name(const struct strings *names, const char *name)
{
	vec_for_each(other, names)
		if (!strcasecmp(*other, name))
			return true;
	return false;
}

void sql_unique_name(struct strings *names, const char *name)
{
	char *unique = mem_strdup(name);

	for (unsigned number = 2; sql_has_name(names, unique); number++) {
		free(unique);
		unique = mem_printf("%s_%u", name, number);
	}
	vec_push(names, unique);
}

/* Makes the name a plain word, and takes it if it is free. */
static bool claim(struct sql_catalog *catalog, char *name)
{
	size_t count = intern_count(&catalog->names), len = strlen(name);
	char *lower = mem_strdup(name);

	for (size_t i = 0; i < len; i++) {
		name[i] = is_word_character(name[i]) ? name[i] : '_';
		lower[i] = (char)tolower(name[i]);
	}

	bool is_free = len && strncmp(lower, "sqlite_", 7) != 0 &&
		       intern_add(&catalog->names, lower, len) == count;

	free(lower);
	return is_free;
}

/* A probe and a return probe share their function's name, so both always take their system's. */
static char *choose_name(struct sql_catalog *catalog, const char *event)
{
	const char *colon = strchr(event, ':');
	bool is_probe = colon && (!strncmp(event, "usdt:", 5) ||
				  (colon - event >= 5 && !strncmp(colon - 5, "probe", 5)));
	char *name = mem_strdup(colon && !is_probe ? colon + 1 : event);

	for (size_t number = 1; !claim(catalog, name); number++) {
		free(name);
		name = number == 1
			       ? mem_strdup(event)
			       : mem_printf("event_%s_%zu", event, catalog->tables.len + number);
	}
	return name;
}

struct sql_table *sql_catalog_table(struct sql_catalog *catalog, const char *event)
{
	uint32_t number = intern_add(&catalog->events, event, strlen(event));

	if (number == catalog->tables.len) {
		struct sql_table *table = mem_new(struct sql_table);

		table->event = mem_strdup(event);
		table->name = choose_name(catalog, event);
		vec_push(&catalog->tables, table);
	}
	return catalog->tables.items[number];
}

void sql_catalog_fill(struct sql_catalog *catalog, const struct source *source)
{
	struct strings events = {};

	for (const char *const *name = sql_fixed_tables; *name; name++)
		intern_add(&catalog->names, *name, strlen(*name));
	vec_for_each(trace, &source->traces) {
		const json_t *enabled = json_object_get((*trace)->meta, "events_enabled");

		vec_for_each(type, &(*trace)->types)
			if ((*type)->role != ROLE_GAP)
				strings_add(&events, (*type)->full_name);
		for (size_t i = 0; i < json_array_size(enabled); i++)
			if (json_is_string(json_array_get(enabled, i)))
				strings_add(&events, json_string_value(json_array_get(enabled, i)));
	}
	/* So that, of two events with one name, the same one keeps it in every trace. */
	strings_sort(&events);
	vec_for_each(event, &events)
		sql_catalog_table(catalog, *event);
	strings_free(&events);
}

void sql_catalog_free(struct sql_catalog *catalog)
{
	vec_for_each(table, &catalog->tables) {
		free((*table)->event);
		free((*table)->name);
		strings_free(&(*table)->columns);
		free(*table);
	}
	vec_free(&catalog->tables);
	intern_free(&catalog->events);
	intern_free(&catalog->names);
}

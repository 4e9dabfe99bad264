#include "latency/pairing.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

#define NAME_LIMIT 16384
#define NAME_SIZE_LIMIT 256

uint32_t pairing_name(struct pairing *pairing, struct bytes text)
{
	struct intern *names = &pairing->latency->names;
	size_t len = MIN(text.len, NAME_SIZE_LIMIT);

	if (likely(intern_count(names) < NAME_LIMIT))
		return intern_add(names, text.data, len);

	struct map *known = &pairing->latency->last_names;

	for (uintptr_t name = known->len ? NAME_LIMIT : 1; name < NAME_LIMIT; name++)
		map_put(known,
			XXH3_64bits(intern_get(names, name).data, intern_get(names, name).len),
			(void *)name);

	uintptr_t name = (uintptr_t)map_get(known, XXH3_64bits(text.data, len));

	return name ? name : intern_add(names, "(others)", strlen("(others)"));
}

json_t *pairing_name_json(const struct pairing *pairing, uint32_t name)
{
	return json_traced(intern_get(&pairing->latency->names, name));
}

void pairing_fail(struct pairing *pairing, const char *format, ...)
{
	struct latency *latency = pairing->latency;
	va_list args;

	if (latency->failed)
		return;
	latency->failed = true;
	va_start(args, format);
	vsnprintf(latency->failure.text, sizeof(latency->failure.text), format, args);
	va_end(args);
}

void binding_set(struct binding *binding, const struct event_type *type, const char *fields,
		 take_fn *take)
{
	struct strings names = {};

	strings_split(&names, fields, " ");
	binding->take = take;
	for (size_t i = 0; i < names.len; i++) {
		const char *name = names.items[i];

		binding->fields[i] =
			event_type_field_of(type, name + strspn(name, "?$"),
					    strchr(name, '$') ? FIELD_STRING : FIELD_NUMBER);
		if (!binding->fields[i] && *name != '?')
			binding->take = nullptr;
	}
	strings_free(&names);
}

static json_t *new_card(struct pairing *pairing, struct worst *worst, const struct sample *sample)
{
	const struct latency_kind *kind = pairing->latency->options.kind;
	json_t *card = worst_add(worst, sample->end - sample->start);
	int64_t wall;

	json_object_set_new(card, "ns", json_count(sample->end - sample->start));
	json_object_set_new(card, "ts", json_count(sample->start));
	if (trace_wall_time(pairing->trace, sample->start, &wall))
		json_object_set_new(card, "wall_ns", json_integer(wall));
	card_set_host(card, pairing->latency->source, pairing->trace);
	json_object_set_new(card, "cpu", json_integer(sample->cpu));
	card_set_task(card, sample->task);
	if (kind->has_priority)
		card_set_priority(card, sample->prio);
	for (size_t i = 0; i < COUNT_OF(kind->name_keys) && kind->name_keys[i]; i++)
		json_object_set_new(card, kind->name_keys[i],
				    pairing_name_json(pairing, sample->names[i]));
	if (kind->has_sizes)
		json_object_set_new(card, "bytes", json_count(sample->bytes));
	return card;
}

static inline bool is_asked_for(const struct pairing *pairing, const struct sample *sample)
{
	const struct cpus *cpus = pairing->latency->options.cpus;

	return family_has(&pairing->family, sample->task->pid) &&
	       (!cpus || cpus_has(cpus, sample->cpu)) && sample->end >= sample->start;
}

static inline void add_to_group(struct pairing *pairing, const struct sample *sample)
{
	enum latency_by by = pairing->latency->options.by;
	uint64_t key = by == BY_TASK   ? (uint32_t)sample->task->pid
		       : by == BY_NAME ? (uint64_t)sample->names[1] << 32 | sample->names[0]
		       : by == BY_CPU  ? sample->cpu
				       : (uint32_t)sample->prio;
	struct group *group = map_get(&pairing->groups, key);

	if (unlikely(!group)) {
		group = groups_add(&pairing->latency->groups, pairing->trace, key);
		map_put(&pairing->groups, key, group);
	}
	group_add(group, sample->end - sample->start);
	group->task = *sample->task;
	group->prio = sample->prio;
	group->errors += sample->failed;
	group->bytes += sample->bytes;
}

json_t *pairing_add_sound(struct pairing *pairing, const struct sample *sample)
{
	struct latency *latency = pairing->latency;
	uint64_t ns = sample->end - sample->start;

	if (!is_asked_for(pairing, sample))
		return nullptr;
	histogram_add(&latency->all, ns);
	latency->errors += sample->failed;
	latency->above_threshold += ns >= latency->options.threshold;
	add_to_group(pairing, sample);
	if (latency->options.interval) {
		if (ns >= latency->interval.all.most)
			latency->interval.worst_task = *sample->task;
		histogram_add(&latency->interval.all, ns);
	}
	if (latency->heat)
		heat_add(latency->heat, sample->end - MIN(sample->end, latency->first_ts), ns);
	return unlikely(worst_wants(&latency->worst, ns))
		       ? new_card(pairing, &latency->worst, sample)
		       : nullptr;
}

void pairing_drop(struct pairing *pairing, int32_t pid)
{
	if (family_has(&pairing->family, pid)) {
		pairing->latency->dropped++;
		pairing->latency->interval.dropped++;
	}
}

static inline bool is_sound(struct pairing *pairing, const struct sample *sample)
{
	return pairing_is_sound(pairing, sample->start) ||
	       (pairing->latency->options.kind->per_cpu &&
		sample->start >= *vec_at(&pairing->cpu_sound_from, sample->cpu));
}

json_t *pairing_add(struct pairing *pairing, const struct sample *sample)
{
	if (likely(is_sound(pairing, sample)))
		return pairing_add_sound(pairing, sample);
	pairing_drop(pairing, sample->task->pid);
	return nullptr;
}

json_t *pairing_add_unfinished(struct pairing *pairing, const struct sample *sample)
{
	struct worst *unfinished = &pairing->latency->unfinished;

	if (!is_sound(pairing, sample) || !is_asked_for(pairing, sample) ||
	    !worst_wants(unfinished, sample->end - sample->start))
		return nullptr;
	return new_card(pairing, unfinished, sample);
}

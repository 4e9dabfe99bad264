#include "plugins/absences.h"

#include "lib/base/units.h"

#define LETTER_BIT(letter) (1U << ((letter) - 'A'))

int absence_letters_set(void *target, const char *text, struct error *err)
{
	if (text[strspn(text, "SDTRI,")] || !strpbrk(text, "SDTRI"))
		return fail_usage(err, "'%s' is no list of states; choose from S, D, T, R and I",
				  text);
	for (; *text; text++)
		*(unsigned *)target |= *text == ',' ? 0 : LETTER_BIT(*text);
	return 0;
}

bool absences_include(const struct absences *absences, char letter)
{
	return absences->letters & LETTER_BIT(letter);
}

void absences_plan(struct capture_spec *spec)
{
	task_times_plan(spec);
	spec->kernel_stacks = true;
	spec->user_stacks = true;
}

static void count_waker(struct absence *absence, const struct event *wakeup, uint64_t ns)
{
	static const struct task interrupt = { -1, 0, "[interrupt]" },
				 softirq = { -2, 0, "[softirq]" };
	uint8_t flags = wakeup->data[RECORD_FLAGS_AT];
	const struct task *task = flags & (RECORD_HARD_IRQ | RECORD_NMI) ? &interrupt
				  : flags & RECORD_SOFT_IRQ		 ? &softirq
									 : wakeup->task;
	struct waker *waker = map_obtain(&absence->wakers, (uint32_t)task->pid, sizeof(*waker));

	*waker = (struct waker){ *task, waker->count + 1, waker->ns + ns };
}

static struct absence *absence_of(struct absences *absences, struct task_departure *task)
{
	const struct departure *departure = &task->departure;

	if (task->recent && !memcmp(&task->recent->departure, departure, sizeof(*departure)))
		return task->recent;

	uint32_t number = intern_add(&absences->departures, departure, sizeof(*departure));

	if (number == absences->list.len)
		vec_push(&absences->list, mem_dup(&(struct absence){ .departure = *departure },
						  sizeof(struct absence)));
	return task->recent = absences->list.items[number];
}

static void take_spell(void *context, const struct spell *spell)
{
	struct absences *absences = context;
	const struct life *life = spell->life;
	struct task_departure *task = vec_at(&absences->tasks, life->serial);
	bool was_away = task->is_away;
	uint64_t ns = spell->to - spell->from;

	task->is_away = spell->state == STATE_RUNNING && spell->end &&
			absences_include(absences, life->letter);
	if (task->is_away)
		task->departure =
			(struct departure){ .life = life->serial, .letter = life->letter };
	absences->dropped += was_away && spell->state == STATE_UNKNOWN;
	/* A sleep that turns out to be a wait was undone before it began. */
	if (!was_away || spell->state <= STATE_RUNNING ||
	    (spell->state == STATE_WAITING) != (task->departure.letter == 'R'))
		return;

	struct absence *absence = absence_of(absences, task);

	absence->count++;
	absence->ns += ns;
	absence->most = MAX(absence->most, ns);
	absence->unfinished += !spell->end;
	if (spell->end && spell->by_wakeup)
		count_waker(absence, spell->end, ns);
}

void absences_init(struct absences *absences, struct states states, unsigned letters)
{
	*absences = (struct absences){
		.states = states,
		.letters = letters ? letters : LETTER_BIT('S') | LETTER_BIT('D'),
	};
	absences->states.on_spell = take_spell;
	absences->states.context = absences;
}

const struct machine *absences_follow(struct absences *absences, const struct event *event)
{
	const struct machine *machine = states_follow(&absences->states, event);
	const struct life *life = machine->cpus.items[event->cpu].just_left;

	if (!event_type_is_stack(event->type) || !life || life->task.pid != event->task->pid)
		return machine;

	struct task_departure *task = vec_at(&absences->tasks, life->serial);
	struct departure *departure = &task->departure;

	if (task->is_away)
		*(event->type->role == ROLE_USER_STACK ? &departure->user_stack
						       : &departure->kernel_stack) =
			stack_number(&absences->stacks, event);
	return machine;
}

json_t *absences_notes(const struct absences *absences)
{
	json_t *notes = task_times_notes(&absences->states);

	if (absences->dropped)
		json_array_append_new(notes,
				      json_sprintf("Left out, as the trace does not show how "
						   "they ended: %s sleep%s.",
						   human_count(absences->dropped).text,
						   plural(absences->dropped)));
	if (!absences->list.len)
		json_array_append_new(notes,
				      json_string("No task left a CPU in the states asked for "
						  "while the trace lasted."));
	else if (!intern_count(&absences->stacks.stacks))
		json_array_append_new(notes,
				      json_string("For stacks: ktrace record " OFFCPU_EVENTS));
	return notes;
}

void absences_free(struct absences *absences)
{
	vec_for_each(absence, &absences->list) {
		map_free_values(&(*absence)->wakers, free);
		free(*absence);
	}
	vec_free(&absences->list);
	vec_free(&absences->tasks);
	intern_free(&absences->departures);
	stack_names_free(&absences->stacks);
	states_free(&absences->states);
}

#include "lib/capture/probes.h"

#include <tracefs.h>

#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/units.h"
#include "lib/capture/features.h"
#include "lib/capture/kernel.h"
#include "lib/capture/mappings/namer.h"
#include "lib/capture/probe_sites.h"
#include "lib/trace/function_names.h"

/* Calls in progress that a return probe can follow: the most that the kernel allows. */
#define MAX_ACTIVE "4096"
#define KPROBE_SWITCH "/sys/kernel/debug/kprobes/enabled"

struct probes {
	VEC(struct probe_sites) sites; /* in the order of the requests */
	struct namer *namer;
};

char *probes_group(const char *run)
{
	char *group = mem_strdup(run);

	for (char *c = group; (c = strchr(c, '-'));)
		*c = '_';
	return group;
}

/* The kernel's tables of hits leave the group out, so the event's name is unique by itself. */
static char *private_name(const struct capture *capture, const struct probe_request *probe,
			  char separator)
{
	char *group = probes_group(undo_name(capture->undo));
	char *name = mem_printf("%s%c%s_%zu", group, separator, group,
				(size_t)(probe - capture->spec->probes.list.items));

	free(group);
	return name;
}

char *capture_kernel_event(const struct capture *capture, const char *event)
{
	const struct probe_request *probe = probe_spec_find(&capture->spec->probes, event);

	return probe ? private_name(capture, probe, ':') : mem_strdup(event);
}

int capture_declare_plain(struct capture *capture, const char *event, struct error *err)
{
	const struct probe_request *probe = probe_spec_find(&capture->spec->probes, event);

	if (!probe)
		return kernel_declare(capture->trace, event, err);

	char *name = private_name(capture, probe, ':'), *format = kernel_event_format(name);

	free(name);
	if (!format)
		return fail_errno(err, "cannot read the format of %s", event);

	char *renamed =
		mem_printf("name: %s%s", strchr(event, ':') + 1, format + strcspn(format, "\n"));
	bool declared =
		trace_declare(capture->trace, probe_kind_name(probe->kind), bytes_of(renamed), err);

	free(renamed);
	free(format);
	return declared ? 0 : -1;
}

static const char *control_file(const struct probe_request *probe)
{
	if (probe->kind == PROBE_FPROBE)
		return "dynamic_events";
	return probe_is_in_user_code(probe->kind) ? "uprobe_events" : "kprobe_events";
}

/* Either switch leaves a probe in place, and silent. */
static int check_switches(const struct probe_request *probe, struct error *err)
{
	char *armed = probe->kind == PROBE_FPROBE ? nullptr : io_read_text(KPROBE_SWITCH);
	bool is_off = armed && *armed == '0';

	free(armed);
	if (is_off)
		return fail(err,
			    "kprobes are switched off; 'echo 1 > " KPROBE_SWITCH "' allows them");
	return probe->offset ? 0 : kernel_check_function_hooks(err);
}

static int check_kernel(const struct probe_request *probe, struct error *err)
{
	const char *name = probe->kind == PROBE_FPROBE		? "fprobes"
			   : probe_is_in_user_code(probe->kind) ? "uprobes"
								: "kprobes";
	const struct feature *feature = features;

	while (strcmp(feature->name, name) != 0)
		feature++;
	if (feature_is_present(feature))
		return probe_is_in_user_code(probe->kind) ? 0 : check_switches(probe, err);
	return fail(err, "this kernel has no %s; it needs %s%s", name, feature->option,
		    probe->kind == PROBE_FPROBE ? " (Linux 6.5); --kprobe does the same" : "");
}

static int check(struct capture *capture, void *state, struct error *err)
{
	struct probes *probes = state;

	vec_for_each(probe, &capture->spec->probes.list) {
		vec_push(&probes->sites, (struct probe_sites){});

		struct probe_sites *sites = &probes->sites.items[probes->sites.len - 1];

		if (check_kernel(probe, err))
			return -1;
		if (!probe_is_in_user_code(probe->kind))
			probe_add_kernel_site(probe, probe->name, sites);
		else if (probe_find_user_sites(probe, &capture->scope.processes,
					       capture->trace->long_size, sites, err))
			return -1;
	}
	return 0;
}

static const char *command_word(const struct probe_request *probe)
{
	/* From 6.14 an fprobe keeps its calls on each task's own stack. */
	if (probe->kind == PROBE_FPROBE)
		return probe->on_return && !kernel_is_at_least(6, 14) ? "f" MAX_ACTIVE : "f";
	if (probe->kind == PROBE_KRETPROBE)
		return "r" MAX_ACTIVE;
	return probe->on_return ? "r" : "p";
}

/* The log is shared, and not every refusal adds to it. */
static void explain_refusal(const struct probe_request *probe, const char *name, struct error *err)
{
	int cause = err->code;
	char *entry = tracefs_error_last(nullptr);

	error_format(err, "the kernel rejects %s", probe->event);
	if (!entry || !strstr(entry, name) || !instance_explain(nullptr, err))
		error_append(err, ": %s", strerror(cause));
	free(entry);
}

static int add_sites(const struct probe_request *probe, const char *name,
		     const struct probe_sites *sites, struct error *err)
{
	vec_for_each(site, &sites->lines) {
		char *line = mem_printf("%s:%s %s\n", command_word(probe), name, *site);
		int result = instance_append(nullptr, control_file(probe), line, err);

		free(line);
		if (result) {
			explain_refusal(probe, name, err);
			return -1;
		}
	}
	return 0;
}

static int make_probe(struct capture *capture, const struct probe_request *probe,
		      struct probe_sites *sites, struct error *err)
{
	char *name = private_name(capture, probe, '/'), *removal = mem_printf("-:%s\n", name);
	int result = undo_add(capture->undo, UNDO_APPEND, control_file(probe), removal, err);

	/* Reading all the kernel's symbols is slow, so it is asked first. */
	if (!result && (result = add_sites(probe, name, sites, err)) &&
	    !probe_is_in_user_code(probe->kind) &&
	    probe_find_kernel_variants(probe, sites, err) > 0)
		result = add_sites(probe, name, sites, err);
	free(removal);
	free(name);
	return result ? -1 : capture_declare_plain(capture, probe->event, err);
}

static void free_sites(struct probes *probes)
{
	vec_for_each(sites, &probes->sites) {
		strings_free(&sites->lines);
		binaries_free(&sites->binaries);
	}
	vec_free(&probes->sites);
}

static int prepare(struct capture *capture, void *state, struct error *err)
{
	const struct probe_spec *spec = &capture->spec->probes;
	struct probes *probes = state;

	for (size_t i = 0; i < spec->list.len; i++)
		if (make_probe(capture, &spec->list.items[i], &probes->sites.items[i], err))
			return -1;
	free_sites(probes);
	return 0;
}

static bool is_recorded(const struct capture_spec *spec, const struct probe_request *probe)
{
	vec_for_each(request, &spec->events)
		if (!strcmp(request->pattern, probe->event))
			return true;
	return false;
}

static int enable(struct capture *capture, void *state, struct error *err)
{
	const struct capture_spec *spec = capture->spec;
	bool wants_names =
		spec->user_stacks || strings_contain(&spec->trace_options, "userstacktrace");
	struct probes *probes = state;

	vec_for_each(probe, &spec->probes.list)
		wants_names |= probe_is_in_user_code(probe->kind) && is_recorded(spec, probe);
	if (wants_names && !(probes->namer = namer_open(capture->trace, &capture->clock, err)))
		note("addresses in user code will have no names: %s", err->text);
	return 0;
}

static int tick(struct capture *, void *state, struct error *)
{
	struct probes *probes = state;

	if (probes->namer)
		namer_follow(probes->namer);
	return 0;
}

struct tally {
	uint64_t hits; /* in any task, filtered or not */
	uint64_t missed;
	bool has_hits, has_misses;
};

/* The kernel has a line for each site: "NAME HITS MISSED", or for a uprobe "PATH NAME HITS". */
static struct tally read_tally(const struct capture *capture, const struct probe_request *probe)
{
	bool in_user_code = probe_is_in_user_code(probe->kind);
	char *table = instance_read(nullptr, in_user_code ? "uprobe_profile" : "kprobe_profile");
	char *name = private_name(capture, probe, ' '),
	     *word = mem_printf("%s ", strchr(name, ' '));
	struct tally tally = {};

	for (char *at = table; at && (at = strstr(at, word));) {
		tally.hits += strtoull(at + strlen(word), &at, 10);
		tally.missed += in_user_code ? 0 : strtoull(at, &at, 10);
		tally.has_hits = true;
		tally.has_misses = !in_user_code;
	}
	free(word);
	free(name);
	free(table);
	return tally;
}

static void put_reasons_for_none(const struct probe_request *probe, struct buf *line)
{
	char *successor =
		probe_is_in_user_code(probe->kind) ? nullptr : function_successor(probe->name);

	buf_puts(line, "; it was not called, or its callers have it inlined");
	if (successor)
		buf_printf(line, "; try %s", successor);
	free(successor);
}

static json_t *summarise(struct capture *capture, const struct probe_request *probe)
{
	const struct event_type *type = trace_type_named(capture->trace, probe->event);
	uint64_t recorded = type ? ktr_writer_count(capture->writer, type->id) : 0;
	struct tally tally = read_tally(capture, probe);
	struct buf line = {};

	buf_printf(&line, "%s:", probe->event);
	if (is_recorded(capture->spec, probe))
		buf_printf(&line, " %s recorded,", human_count(recorded).text);
	if (tally.has_hits)
		buf_printf(&line, " %s hit%s on the whole machine,", human_count(tally.hits).text,
			   plural(tally.hits));
	if (tally.has_misses)
		buf_printf(&line, " %s missed,", human_count(tally.missed).text);
	line.len--;
	if (tally.has_hits && !tally.hits && probe->kind != PROBE_USDT)
		put_reasons_for_none(probe, &line);
	/* A miss is a loss, which even a quiet run tells of. */
	if (tally.missed)
		note("%s", buf_string(&line));
	else
		strings_add(&capture->result.remarks, buf_string(&line));
	buf_free(&line);
	return json_pack("{sssoso*so*}", "event", probe->event, "recorded", json_count(recorded),
			 "hits", tally.has_hits ? json_count(tally.hits) : nullptr, "missed",
			 tally.has_misses ? json_count(tally.missed) : nullptr);
}

static int finish(struct capture *capture, void *, struct error *)
{
	if (!capture->spec->probes.list.len)
		return 0;

	json_t *summaries = json_array();

	vec_for_each(probe, &capture->spec->probes.list)
		json_array_append_new(summaries, summarise(capture, probe));
	json_object_set_new(capture->closing_meta, "probes", summaries);
	return 0;
}

static void release(struct capture *, void *state)
{
	struct probes *probes = state;

	free_sites(probes);
	namer_close(probes->namer);
}

const struct capture_part probes_part = {
	.state_size = sizeof(struct probes),
	.check = check,
	.prepare = prepare,
	.enable = enable,
	.tick = tick,
	.finish = finish,
	.release = release,
};

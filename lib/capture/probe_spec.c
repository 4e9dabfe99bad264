#include "lib/capture/spec.h"

#include <ctype.h>
#include <errno.h>

#include "lib/base/buf.h"

#define RETURN_SUFFIX "%return"
#define CONST_SUFFIX " const"
#define NAME_LIMIT 100

static const struct {
	const char *name;
	const char *example;
} kinds[] = {
	[PROBE_KPROBE] = { "kprobe", "vfs_read count=$arg3:u64" },
	[PROBE_KRETPROBE] = { "kretprobe", "vfs_read ret=$retval:s64" },
	[PROBE_FPROBE] = { "fprobe", "vfs_read count=$arg3:u64" },
	[PROBE_UPROBE] = { "uprobe", "libc:malloc size=$arg1:u64" },
	[PROBE_URETPROBE] = { "uretprobe", "libc:malloc ptr=$retval" },
	[PROBE_USDT] = { "usdt", "./server:provider:name" },
};

const char *probe_kind_name(enum probe_kind kind)
{
	return kinds[kind].name;
}

static void request_free(struct probe_request *probe)
{
	free(probe->place);
	free(probe->provider);
	free(probe->name);
	free(probe->event);
	strings_free(&probe->arguments);
}

void probe_spec_free(struct probe_spec *spec)
{
	vec_for_each(probe, &spec->list)
		request_free(probe);
	vec_free(&spec->list);
}

const struct probe_request *probe_spec_find(const struct probe_spec *spec, const char *event)
{
	vec_for_each(probe, &spec->list)
		if (!strcmp(probe->event, event))
			return probe;
	return nullptr;
}

/* A path may hold spaces, and the name of a folder may hold colons. */
static size_t path_length(const char *text)
{
	const char *colon = strchr(text, ':');

	while (colon && colon[1 + strcspn(colon + 1, "/ \t")] == '/')
		colon = strchr(colon + 1, ':');
	return colon ? colon - text : 0;
}

static int nesting(const char *text, size_t at)
{
	if (strchr("<>", text[at]) && memmem(text, at, "operator", strlen("operator")))
		return 0;
	return strchr("(<", text[at]) ? 1 : strchr(")>", text[at]) ? -1 : 0;
}

/* The parameters of a C++ function or template hold spaces. */
static size_t name_length(const char *text)
{
	size_t len = 0;

	for (int depth = 0; text[len] && (depth > 0 || !isblank((unsigned char)text[len])); len++)
		depth += nesting(text, len);
	if (len && text[len - 1] == ')' &&
	    !strncmp(text + len, CONST_SUFFIX, strlen(CONST_SUFFIX)) &&
	    strchr(" \t", text[len + strlen(CONST_SUFFIX)]))
		len += strlen(CONST_SUFFIX);
	return len;
}

static bool cut_suffix(char *text, const char *suffix)
{
	size_t len = strlen(text), suffix_len = strlen(suffix);
	bool has_it = len >= suffix_len && !strcmp(text + len - suffix_len, suffix);

	if (has_it)
		text[len - suffix_len] = 0;
	return has_it;
}

static char *cut_prefix(char *text)
{
	char *colon = strchr(text, ':'),
	     *prefix = colon ? mem_strndup(text, colon - text) : nullptr;

	if (colon)
		memmove(text, colon + 1, strlen(colon + 1) + 1);
	return prefix;
}

static int cut_offset(struct probe_request *probe, struct error *err)
{
	char *plus = strrchr(probe->name, '+'), *end;

	if (!plus || !isdigit((unsigned char)plus[1]))
		return 0;
	errno = 0;
	probe->offset = strtoull(plus + 1, &end, 0);
	if (*end || errno)
		return fail_usage(err, "'%s' is not an offset, such as +16 or +0x10", plus);
	if (probe->offset &&
	    (probe->on_return || probe->kind == PROBE_FPROBE || probe->kind == PROBE_USDT))
		return fail_usage(err, "only --kprobe and --uprobe take an offset");
	*plus = 0;
	return 0;
}

static bool is_kernel_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("_.-", *c))
			return false;
	return *name;
}

static int parse_target(struct probe_request *probe, const char **text, struct error *err)
{
	bool in_user_code = probe_is_in_user_code(probe->kind);
	size_t len = in_user_code ? path_length(*text) : 0;

	if (len) {
		probe->place = mem_strndup(*text, len);
		*text += len + 1;
	}
	probe->name = mem_strndup(*text, name_length(*text));
	*text += strlen(probe->name);
	if (probe->kind == PROBE_USDT)
		probe->provider = cut_prefix(probe->name);
	else if (!in_user_code)
		probe->place = cut_prefix(probe->name);
	if (probe->kind != PROBE_USDT && cut_suffix(probe->name, RETURN_SUFFIX)) {
		probe->on_return = true;
		if (probe->kind != PROBE_FPROBE)
			probe->kind = in_user_code ? PROBE_URETPROBE : PROBE_KRETPROBE;
	}
	if (cut_offset(probe, err))
		return -1;
	if (!*probe->name || (in_user_code && !probe->place))
		return fail_usage(err, "name %s, such as '%s'",
				  in_user_code ? "a binary and a place in it" : "a function",
				  kinds[probe->kind].example);
	if (!in_user_code &&
	    (!is_kernel_name(probe->name) || (probe->place && !is_kernel_name(probe->place))))
		return fail_usage(err, "a probe takes one kernel function by its name; "
				       "'ktrace list -f PATTERN' shows names");
	return 0;
}

/* Only letters, digits and '_', so that the name suits every output and every pattern. */
static char *unused_event_name(const struct probe_spec *spec, const struct probe_request *probe)
{
	size_t len = MIN(strcspn(probe->name, "(@"), NAME_LIMIT);
	struct buf name = {};

	buf_printf(&name, "%s:", probe_kind_name(probe->kind));
	for (size_t i = 0; i < MAX(len, 1); i++) {
		if (isalnum((unsigned char)probe->name[i]) || probe->name[i] == '_')
			buf_putc(&name, probe->name[i]);
		else if (name.data[name.len - 1] != '_')
			buf_putc(&name, '_');
	}
	if (probe->offset)
		buf_printf(&name, "_%llu", (unsigned long long)probe->offset);
	if (probe->kind == PROBE_FPROBE && probe->on_return)
		buf_puts(&name, "_return");
	len = name.len;
	for (unsigned count = 2; probe_spec_find(spec, buf_string(&name)); count++) {
		name.len = len;
		buf_printf(&name, "_%u", count);
	}
	return buf_string(&name);
}

static int parse(struct probe_request *probe, const char *text, struct error *err)
{
	/* A newline would start a second command to the kernel. */
	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c) && *c != '\t')
			return fail_usage(err, "a probe is one line, with no control characters");
	text += strspn(text, " \t");
	if (parse_target(probe, &text, err))
		return -1;
	if (strchr(text, '#'))
		return fail_usage(err, "the kernel would take the '#' for the start of a comment");
	strings_split(&probe->arguments, text, " \t");
	return 0;
}

const char *probe_spec_add(struct probe_spec *spec, enum probe_kind kind, const char *text,
			   struct error *err)
{
	struct probe_request probe = {
		.kind = kind,
		.on_return = kind == PROBE_KRETPROBE || kind == PROBE_URETPROBE,
	};

	if (parse(&probe, text, err)) {
		request_free(&probe);
		return nullptr;
	}
	probe.event = unused_event_name(spec, &probe);
	vec_push(&spec->list, probe);
	return probe.event;
}

const char *spec_add_probe(struct capture_spec *spec, enum probe_kind kind, const char *text,
			   struct error *err)
{
	const char *event = probe_spec_add(&spec->probes, kind, text, err);

	if (event)
		spec_add_events(spec, event);
	return event;
}

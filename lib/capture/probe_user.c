/* The sites of uprobes and USDT probes. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/base/suggest.h"
#include "lib/capture/elf/lookup.h"
#include "lib/capture/elf/x86.h"
#include "lib/capture/probe_arguments.h"
#include "lib/capture/probe_sites.h"

struct user_probe {
	const struct probe_request *request;
	unsigned kernel_long_size;
	struct strings *lines;
};

static int add_site(const struct user_probe *probe, const struct binary *binary,
		    const struct usdt_site *site, const struct operands *operands,
		    const struct strings *arguments, struct error *err)
{
	uint64_t offset, semaphore = 0;
	struct buf line = {};
	int result = 0;

	if (!binary_offset_of(binary, site->address, PF_X, &offset))
		return fail(err, "%s has no code at 0x%" PRIx64, binary->path, site->address);
	if (site->semaphore && !binary_offset_of(binary, site->semaphore, PF_W, &semaphore))
		return fail(err, "the probe's semaphore is not in the data of %s", binary->path);
	/* No character of the real path reaches the kernel, and it gets the file that was read. */
	buf_printf(&line, "/proc/self/fd/%d:0x%" PRIx64, binary->file.fd, offset);
	if (semaphore)
		buf_printf(&line, "(0x%" PRIx64 ")", semaphore);
	for (size_t i = 0; i < arguments->len && !result; i++)
		result = operands_put_argument(operands, arguments->items[i], &line, err);
	if (!result && !strings_contain(probe->lines, buf_string(&line)))
		strings_add(probe->lines, buf_string(&line));
	buf_free(&line);
	return result;
}

static bool uses_numbered_arguments(const struct probe_request *request)
{
	vec_for_each(argument, &request->arguments)
		if (strstr(*argument, "$arg"))
			return true;
	return false;
}

static int check_function_probe(const struct probe_request *request, const struct binary *binary,
				struct error *err)
{
	bool is_go = strchr(request->name, '.') &&
		     binary_section(binary, ".go.buildinfo", &(GElf_Shdr){});

	if (is_go && request->on_return)
		return fail(err, "a return probe would crash a Go program, which moves its stacks");
	if (!uses_numbered_arguments(request))
		return 0;
	if (is_go)
		return fail(err, "Go passes arguments in its own way; name registers, not $argN");
	if (request->on_return || request->offset)
		return fail(err, "$argN holds only at a function's first instruction; use %s",
			    request->on_return ? "$retval, or a --uprobe as well" : "a register");
	return 0;
}

static int add_function(const struct user_probe *probe, const struct binary *binary,
			struct error *err)
{
	const struct probe_request *request = probe->request;
	struct addresses found = {};
	struct operands operands;
	size_t skipped = 0;
	int result =
		check_function_probe(request, binary, err)
			? -1
			: binary_find_function(binary, request->name, request->offset, &found, err);

	operands_of_call(binary->machine, probe->kernel_long_size, &operands);
	for (size_t i = 0; i < found.len && !result; i++) {
		if (binary->machine == EM_ARM && found.items[i] & 1)
			result = fail(err, "%s is Thumb code, which the kernel cannot probe",
				      request->name);
		else if (!x86_step_past_vector_code(binary, &found.items[i]))
			skipped++;
		else
			result = add_site(probe, binary,
					  &(struct usdt_site){ .address = found.items[i] },
					  &operands, &request->arguments, err);
	}
	if (!result && skipped == found.len)
		result = fail(err,
			      "%s starts with an AVX instruction, which the kernel cannot probe "
			      "safely; give the address of the next one, as %s:0xADDRESS",
			      request->name, request->place);
	else if (!result && skipped)
		note("%zu of the %zu forms of %s start with an AVX instruction, which the kernel "
		     "cannot probe safely; calls of those are not seen",
		     skipped, found.len, request->name);
	vec_free(&found);
	return result;
}

/* DTrace spells gc__start as gc-start. */
static bool is_same_usdt_name(const char *typed, const char *name)
{
	for (; *typed; typed++, name++) {
		if (*typed == '-' && !strncmp(name, "__", 2))
			name++;
		else if (*typed != *name)
			return false;
	}
	return !*name;
}

static int keep_requested(const struct probe_request *request, const struct binary *binary,
			  struct usdt_sites *sites, struct error *err)
{
	struct suggest near = { .typed = request->name };
	size_t kept = 0;

	vec_for_each(site, sites) {
		char full_name[128];

		snprintf(full_name, sizeof(full_name), "%s:%s", site->provider, site->name);
		suggest_offer(&near, site->name, full_name);
		if (is_same_usdt_name(request->name, site->name) &&
		    (!request->provider || !strcmp(request->provider, site->provider)))
			sites->items[kept++] = *site;
	}
	if (!sites->len)
		return fail(err, "%s has no USDT probes", binary->path);
	sites->len = kept;
	if (kept)
		return 0;
	error_format(err, "%s has no such USDT probe", binary->path);
	if (!suggest_append(&near, err))
		error_append(err, "; 'ktrace list %s' shows those that it has", binary->path);
	return -1;
}

/* All sites of one event have the same fields. */
static void choose_usdt_arguments(const struct probe_request *request,
				  const struct operands *operands, size_t site_count,
				  struct strings *arguments)
{
	for (unsigned i = 0; i < operands[0].len; i++) {
		bool usable = true;

		for (size_t site = 0; site < site_count; site++)
			usable &= *operands[site].items[i].fetch &&
				  !strcmp(operands[site].items[i].type, operands[0].items[i].type);
		if (usable)
			vec_push(arguments, mem_printf("arg%u=$arg%u", i + 1, i + 1));
		else
			note("%s is recorded without arg%u, which the kernel cannot fetch",
			     request->event, i + 1);
	}
}

static int add_usdt(const struct user_probe *probe, const struct binary *binary, struct error *err)
{
	const struct probe_request *request = probe->request;
	struct strings all_arguments = {};
	struct usdt_sites sites = {};

	binary_usdt_sites(binary, &sites);

	int result = keep_requested(request, binary, &sites, err);
	struct operands *operands = mem_zalloc(sites.len + 1, sizeof(*operands));

	for (size_t i = 0; i < sites.len; i++)
		operands_of_usdt(binary, &sites.items[i], probe->kernel_long_size, &operands[i]);
	if (!request->arguments.len)
		choose_usdt_arguments(request, operands, sites.len, &all_arguments);
	for (size_t i = 0; i < sites.len && !result; i++)
		result = add_site(probe, binary, &sites.items[i], &operands[i],
				  request->arguments.len ? &request->arguments : &all_arguments,
				  err);
	strings_free(&all_arguments);
	free(operands);
	vec_free(&sites);
	return result;
}

int probe_find_user_sites(const struct probe_request *request, const struct pids *processes,
			  unsigned kernel_long_size, struct probe_sites *sites, struct error *err)
{
	const struct user_probe probe = { request, kernel_long_size, &sites->lines };
	struct strings failures = {};

	if (binaries_locate(request->place, processes, &sites->binaries, err))
		return -1;
	/* Of two versions of a library, one may lack the function. */
	vec_for_each(binary, &sites->binaries) {
		size_t before = sites->lines.len;

		if (!(request->kind == PROBE_USDT ? add_usdt : add_function)(&probe, *binary, err))
			continue;
		strings_add(&failures, err->text);
		while (sites->lines.len > before)
			free(sites->lines.items[--sites->lines.len]);
	}
	for (size_t i = 0; sites->lines.len && i < failures.len; i++)
		note("%s", failures.items[i]);
	strings_free(&failures);
	return sites->lines.len ? 0 : -1;
}

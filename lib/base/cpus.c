#include "lib/base/cpus.h"

#include <ctype.h>
#include <strings.h>

unsigned cpus_next(const struct cpus *cpus, unsigned from)
{
	while (from < CPU_LIMIT && !cpus_has(cpus, from))
		from++;
	return from;
}

unsigned cpus_count(const struct cpus *cpus)
{
	unsigned count = 0;

	for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
		count += __builtin_popcount(cpus->words[i]);
	return count;
}

int cpus_parse_list(struct cpus *cpus, const char *text, struct error *err)
{
	/* trace-cmd also separates CPUs with colons. */
	const char *separators = ",: \t\r\n";
	char *at = (char *)text + strspn(text, separators);

	while (isdigit((unsigned char)*at)) {
		unsigned long first = strtoul(at, &at, 10), last = first;

		if (*at == '-' && isdigit((unsigned char)at[1]))
			last = strtoul(at + 1, &at, 10);
		if (last < first || last >= CPU_LIMIT)
			break;
		while (first <= last)
			cpus_add(cpus, first++);
		at += strspn(at, separators);
		if (!*at)
			return 0;
	}
	return fail_usage(err, "'%s' is not a list of CPUs below %d; write it like 0,2-3", text,
			  CPU_LIMIT);
}

int cpus_parse_mask(struct cpus *cpus, const char *text, struct error *err)
{
	const char *digits = strncasecmp(text, "0x", 2) ? text : text + 2;
	unsigned cpu = 0;
	bool any = false, valid = true;

	for (size_t i = strlen(digits); valid && i--;) {
		int c = tolower((unsigned char)digits[i]);
		int nibble = isdigit(c) ? c - '0' : c - 'a' + 10;

		if (c == ',') {
			cpu = (cpu + 31) / 32 * 32;
			continue;
		}
		valid = isxdigit(c) && cpu < CPU_LIMIT;
		if (valid)
			cpus->words[cpu / 32] |= (uint32_t)nibble << cpu % 32;
		any |= nibble != 0;
		cpu += 4;
	}
	if (valid && any)
		return 0;
	return fail_usage(err, "'%s' is not a hexadecimal mask with a CPU in it; d means 0,2-3",
			  text);
}

void cpus_put_list(struct buf *out, const struct cpus *cpus)
{
	const char *comma = "";

	for (unsigned cpu = 0; cpu < CPU_LIMIT; cpu++) {
		unsigned first = cpu;

		if (!cpus_has(cpus, cpu))
			continue;
		while (cpus_has(cpus, cpu + 1))
			cpu++;
		buf_printf(out, "%s%u", comma, first);
		if (cpu > first)
			buf_printf(out, "-%u", cpu);
		comma = ",";
	}
}

void cpus_put_mask(struct buf *out, const struct cpus *cpus)
{
	size_t word = COUNT_OF(cpus->words) - 1;

	while (word && !cpus->words[word])
		word--;
	buf_printf(out, "%x", cpus->words[word]);
	while (word--)
		buf_printf(out, ",%08x", cpus->words[word]);
}

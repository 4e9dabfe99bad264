/* Runs the steps of a program: the loop in which a report spends its time. */
#include "lib/base/digits.h"
#include "lib/trace/print/program.h"

#define QUICK_STRING_LIMIT (STEP_ROOM - 16)

struct printer *printer_new(void)
{
	return mem_new(struct printer);
}

void printer_free(struct printer *printer)
{
	if (printer)
		buf_free(&printer->scratch);
	free(printer);
}

/* Reads and writes up to 16 bytes too many, which is quicker than an exact copy. */
static inline char *copy_roughly(char *to, const char *from, size_t len)
{
	memcpy(to, from, 16);
	for (size_t done = 16; unlikely(done < len); done += 16)
		memcpy(to + done, from + done, 16);
	return to + len;
}

static inline struct cache_entry *cache_slot(struct printer *printer, uint32_t tag, uint64_t key)
{
	return &printer->cache[(key + ((uint64_t)tag << 32)) * 0x9e3779b97f4a7c15 >>
			       (64 - CACHE_BITS)];
}

/* Like the other quick routes, NULL if the general one is needed. */
static inline char *quick_cached(struct printer *printer, char *to, uint32_t tag, uint64_t key)
{
	const struct cache_entry *entry = cache_slot(printer, tag, key);

	if (unlikely(entry->key != key || entry->tag != tag))
		return nullptr;
	memcpy(to, entry->text, 32);
	if (entry->len > 32)
		memcpy(to + 32, entry->text + 32, CACHE_TEXT_SIZE - 32);
	return to + entry->len;
}

/* Keeps what out holds from start on. */
static void cache_keep(struct printer *printer, uint32_t tag, uint64_t key, const struct buf *out,
		       size_t start)
{
	struct cache_entry *entry = cache_slot(printer, tag, key);

	if (out->len - start > CACHE_TEXT_SIZE)
		return;
	entry->key = key;
	entry->tag = tag;
	entry->len = out->len - start;
	memcpy(entry->text, out->data + start, entry->len);
}

static inline char *quick_symbol(struct printer *printer, char *to, uint64_t address,
				 enum symbol_style style)
{
	const struct event_type *type = printer->run.event->type;

	if (unlikely(type->trace->symbols.time_matters))
		return nullptr;
	return quick_cached(printer, to, type->program->symbol_tag + style, address);
}

void printer_symbol(struct printer *printer, uint64_t address, enum symbol_style style,
		    struct buf *out)
{
	const struct event *event = printer->run.event;
	size_t start = out->len;
	char *end = quick_symbol(printer, buf_reserve(out, STEP_ROOM), address, style);

	if (likely(end))
		buf_commit(out, end);
	/* A name that is missing now may be added later, but never one for address 0. */
	else if (put_symbol(out, event, address, style) || !address)
		cache_keep(printer, event->type->program->symbol_tag + style, address, out, start);
}

/* Copies 16 bytes, and returns how many at their start are plain ASCII. */
static inline size_t copy_sixteen(char *to, const uint8_t *from)
{
	int8_t __attribute__((vector_size(16))) bytes, odd;

	memcpy(&bytes, from, 16);
	memcpy(to, &bytes, 16);
	odd = (bytes < 0x20) | (bytes == 0x7f);

	uint64_t first = load_le(&odd, 8), second = load_le((char *)&odd + 8, 8);

	if (first)
		return __builtin_ctzll(first) / 8U;
	return second ? 8 + __builtin_ctzll(second) / 8U : 16;
}

static inline char *quick_string(char *to, struct bytes text)
{
	for (size_t done = 0; done < QUICK_STRING_LIMIT; done += 16) {
		size_t plain = done + copy_sixteen(to + done, text.data + done);

		if (plain >= text.len)
			return to + text.len;
		if (plain < done + 16)
			return text.data[plain] ? nullptr : to + plain;
	}
	return nullptr;
}

static inline char *quick_zero_padded(char *to, uint64_t value, unsigned digits)
{
	static const uint32_t powers[] = { 1,	   10,	    100,      1000,	10000,
					   100000, 1000000, 10000000, 100000000 };

	if (value < powers[digits])
		return digits_fixed(to, value, digits);
	return (int64_t)value < 0 ? nullptr : digits_unsigned(to, value);
}

static inline uint64_t step_number(struct printer *printer, const struct step *step,
				   const uint8_t *record)
{
	const struct slice *slice = &step->slice;

	if (unlikely(step->number))
		return expr_number(&printer->run, step->number);
	return ((int64_t)(load_le(record + slice->offset, 8) << slice->up) >> slice->down) &
	       slice->mask;
}

[[gnu::noinline]] static void run_general(struct printer *printer, const struct step *step,
					  struct buf *out)
{
	const uint8_t *record = printer->run.event->data;
	size_t start = out->len;

	if (step->op == STEP_SYMBOL) {
		printer_symbol(printer, step_number(printer, step, record),
			       step->piece->symbol_style, out);
		return;
	}
	for (unsigned i = 0; i < step->piece_count && out->len - start < TEXT_LIMIT; i++) {
		if (i)
			buf_puts(out, step->piece[i].literal);
		put_piece(printer, &step->piece[i], out);
	}
	if (step->op == STEP_CACHED && !printer->run.failed)
		cache_keep(printer, step->cache_tag, step_number(printer, step, record), out,
			   start);
}

static void run_script(struct printer *printer, const struct script *script, struct buf *out)
{
	const struct event *event = printer->run.event;
	const uint8_t *record = event->data;
	size_t start = out->len;
	char *to = buf_reserve(out, script->room), *end;

	for (const struct step *step = script->steps;; step++, to = end) {
		to = copy_roughly(to, step->literal, step->literal_len);
		switch (step->op) {
		case STEP_END:
			buf_commit(out, to);
			return;
		case STEP_SIGNED:
			end = digits_signed(to, (int64_t)step_number(printer, step, record));
			continue;
		case STEP_UNSIGNED:
			end = digits_unsigned(to, step_number(printer, step, record));
			continue;
		case STEP_HEX:
			end = digits_hex(to, step_number(printer, step, record), step->digits);
			continue;
		case STEP_ZERO_PADDED:
			end = quick_zero_padded(to, step_number(printer, step, record),
						step->digits);
			break;
		case STEP_FIXED_STRING:
			end = quick_string(to, (struct bytes){ record + step->slice.offset,
							       step->string->size });
			break;
		case STEP_STRING:
			end = quick_string(to, field_bytes(step->string, event));
			break;
		case STEP_SYMBOL:
			end = quick_symbol(printer, to, step_number(printer, step, record),
					   step->piece->symbol_style);
			break;
		case STEP_CACHED:
			end = quick_cached(printer, to, step->cache_tag,
					   step_number(printer, step, record));
			break;
		default:
			end = nullptr;
		}
		if (likely(end))
			continue;
		buf_commit(out, to);
		run_general(printer, step, out);
		if (out->len - start >= TEXT_LIMIT) {
			buf_puts(out, "...");
			return;
		}
		end = buf_reserve(out, script->room);
	}
}

void printer_fields(struct printer *printer, const struct event *event, struct buf *out)
{
	printer->run = (struct evaluation){ event, false };
	run_script(printer, &event->type->program->fields, out);
}

void printer_event(struct printer *printer, const struct event *event, struct buf *out)
{
	const struct print_program *program = event->type->program;
	size_t start = out->len;

	printer->run = (struct evaluation){ event, false };
	if (likely(program->text.steps))
		run_script(printer, &program->text, out);
	else if (program->is_special)
		special_put(printer, program, out);
	else
		printer->run.failed = true;
	if (likely(!printer->run.failed))
		return;
	out->len = start;
	printer_fields(printer, event, out);
	if (out->len > start)
		memmove(out->data + start, out->data + start + 1, --out->len - start);
}

/* An event type: the layout of its records, from the kernel's format text. */
#pragma once

#include "lib/base/wire.h"

/* Where every kernel since 2.6.30 keeps the common fields of a record. */
#define RECORD_FLAGS_AT 2
#define RECORD_PREEMPT_AT 3
#define RECORD_PID_AT 4
#define RECORD_HEADER_SIZE 8
#define RECORD_SIZE_LIMIT 65535

/* The bits at RECORD_FLAGS_AT. */
enum {
	RECORD_IRQS_OFF = 0x01,
	RECORD_RESCHED_LAZY = 0x02,
	RECORD_RESCHED = 0x04,
	RECORD_HARD_IRQ = 0x08,
	RECORD_SOFT_IRQ = 0x10,
	RECORD_PREEMPT_RESCHED = 0x20,
	RECORD_NMI = 0x40,
	RECORD_BH_OFF = 0x80,
};

enum field_kind : uint8_t {
	FIELD_NUMBER, /* 1, 2, 4 or 8 bytes */
	FIELD_STRING, /* an array of char */
	FIELD_ARRAY,  /* of element_size numbers; a struct is an array of bytes */
};

enum field_place : uint8_t {
	FIELD_FIXED,
	FIELD_DATA_LOC, /* four bytes that hold the length and the offset in the record */
	FIELD_REL_LOC,	/* the same, with the offset counted from the end of those bytes */
	FIELD_TAIL,	/* from offset to the end of the record */
};

/* The commonest numbers, in this machine's byte order, are told by one test. */
enum field_reading : uint8_t {
	READ_OTHER,
	READ_INT,
	READ_LONG,
};

struct field {
	char *name;
	char *c_type; /* as declared, such as "const char *" or "__data_loc u8[]" */
	uint16_t offset;
	uint16_t size; /* 0 for FIELD_TAIL */
	enum field_kind kind;
	enum field_place place;
	uint8_t element_size;
	enum field_reading reading;
	bool is_signed;
	bool is_pointer;
	bool swap; /* its bytes are not in this machine's order */
	/* What the field's value is, learnt from the print format. A recorder saves the target. */
	bool is_symbol;	       /* a kernel address that is printed as a name */
	bool is_kernel_string; /* the address of a string that printk_formats lists */
};

/* Types that need more than their format to be understood. */
enum event_role {
	ROLE_PLAIN,
	ROLE_GAP,
	ROLE_MARKER,
	ROLE_BPRINT,
	ROLE_BPUTS,
	ROLE_KERNEL_STACK,
	ROLE_USER_STACK,
	ROLE_FUNCTION,
	ROLE_GRAPH_ENTRY,
	ROLE_GRAPH_EXIT,
};

struct event_type {
	const struct trace *trace;
	uint16_t id;
	/* Small, and unique among the types of all open traces: an index for per-type state. */
	unsigned serial;
	enum event_role role;
	char *system;
	char *name;
	char *full_name; /* system:name */
	char *text;	 /* the whole format file */

	/* The rest is set by event_type_parse, before any event of the type is delivered. */
	bool parsed;
	struct field *fields; /* the common ones first */
	unsigned field_count;
	unsigned common_count;
	unsigned fixed_size; /* no event of the type is shorter */
	struct print_program *program;
};

/* Reads only the name and the id, which is cheap. */
struct event_type *event_type_new(const struct trace *trace, const char *system, struct bytes text,
				  struct error *err);
/* Never fails: a type whose format makes no sense has no fields of its own. */
void event_type_parse(struct event_type *type);
void event_type_free(struct event_type *type);

/* libtraceevent's parser keeps its state in statics. Hold this around every use of it. */
void event_parser_lock(void);
void event_parser_unlock(void);

/* NULL if the type has no such field. */
const struct field *event_type_field(const struct event_type *type, const char *name);
/* The same, but only a field of that kind will do. */
const struct field *event_type_field_of(const struct event_type *type, const char *name,
					enum field_kind kind);
/* Whether printing it can take the kernel's symbols. */
bool event_type_has_symbols(const struct event_type *type);
/* Whether "system:event", an event's or a system's name, a glob of these, or "all" names it. */
bool event_name_matches(const char *pattern, const char *system, const char *name);
/* The same, for an event given as "system:name". */
bool event_full_name_matches(const char *pattern, const char *full_name);

static inline bool event_type_is_stack(const struct event_type *type)
{
	return type->role == ROLE_KERNEL_STACK || type->role == ROLE_USER_STACK;
}

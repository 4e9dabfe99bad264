#include "lib/capture/elf/usdt.h"

#include "lib/base/wire.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

static uint64_t take_address(struct wire *note, const GElf_Ehdr *header)
{
	struct bytes word = wire_take(note, header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4);
	bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;

	return word.len ? load_number(word.data, word.len, big_endian != HOST_IS_BIG_ENDIAN) : 0;
}

static const char *take_string(struct wire *note)
{
	const char *text = (const char *)note->at;

	wire_take(note, strnlen(text, wire_left(note)) + 1);
	return text;
}

static void add_site(const struct binary *binary, struct bytes description,
		     struct usdt_sites *sites)
{
	struct wire note = wire_over(description);
	struct usdt_site site;
	GElf_Shdr base;
	GElf_Ehdr header;

	gelf_getehdr(binary->file.elf, &header);
	site.address = take_address(&note, &header);

	/* Tools that move a binary after linking leave its notes as they were. */
	uint64_t linked_base = take_address(&note, &header);
	uint64_t shift =
		binary_section(binary, ".stapsdt.base", &base) ? base.sh_addr - linked_base : 0;

	site.semaphore = take_address(&note, &header);
	site.provider = take_string(&note);
	site.name = take_string(&note);
	site.arguments = take_string(&note);
	/* The site of a function that the linker dropped is at 0. */
	if (note.bad || !site.address)
		return;
	site.address += shift;
	site.semaphore += site.semaphore ? shift : 0;
	vec_push(sites, site);
}

void binary_usdt_sites(const struct binary *binary, struct usdt_sites *sites)
{
	Elf_Data *data =
		elf_getdata(binary_section(binary, ".note.stapsdt", &(GElf_Shdr){}), nullptr);
	size_t at = 0, owner_at, description_at;
	GElf_Nhdr note;

	while (data && data->d_buf &&
	       (at = gelf_getnote(data, at, &note, &owner_at, &description_at))) {
		const uint8_t *bytes = data->d_buf;

		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner_at, NOTE_OWNER, sizeof(NOTE_OWNER)))
			add_site(binary, (struct bytes){ bytes + description_at, note.n_descsz },
				 sites);
	}
}

#include "client/scan/formats/layout.h"

#include <ar.h>
#include <elf.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

/* An archive states no length, but its index names the last member that defines a symbol. */
static bool is_index_within(struct span index, struct span file)
{
    uint32_t count, last;
    if (!span_read(index, 0, &count, sizeof count))
        return false;
    if (!count)
        return true;
    return span_read(index, (uint64_t)be32toh(count) * sizeof last, &last, sizeof last) &&
           span_part(file, be32toh(last), sizeof(struct ar_hdr), &index);
}

static bool read_member(const struct ar_hdr *header, struct span member, struct span file,
                        struct layout *layout)
{
    char name[sizeof header->ar_name + 1] = "", magic[SELFMAG + 1];
    const char *rest = memcpy(name, header->ar_name, sizeof header->ar_name);
    if (has_prefix(name, "/ "))
        return is_index_within(member, file);

    /* BSD's archives put a long name before the member's bytes. */
    if (text_skip(&rest, "#1/")) {
        uint64_t length = (uint64_t)text_take_number(&rest);
        span_text(member, 0, name, sizeof name);
        if (!span_part(member, length, member.size - length, &member))
            return false;
    }
    span_text(member, 0, magic, sizeof magic);
    if (strcmp(magic, ELFMAG) == 0)
        return layout_read_elf(member, layout);
    bool is_table =
        has_prefix(name, "//") || has_prefix(name, "/SYM64/") || has_prefix(name, "__.SYMDEF");
    layout->has_unread_code |= !is_table;
    return true;
}

bool layout_read_archive(struct span file, struct layout *layout)
{
    char magic[SARMAG + 1];
    span_text(file, 0, magic, sizeof magic);
    if (file.size == SARMAG || strcmp(magic, ARMAG) != 0) {
        layout->binary.health = HOLLOW;
        layout->binary.damage = file.size == SARMAG
                                    ? "is empty, or cut off"
                                    : "is a thin archive, which only names its members";
    }
    for (uint64_t at = SARMAG; at < file.size && !layout->binary.health;) {
        struct ar_hdr header;
        struct span member;
        char digits[sizeof header.ar_size + 1] = "";
        if (!span_read(file, at, &header, sizeof header))
            return false;
        if (memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) != 0)
            return source_refuse(file.source, "has a damaged member");

        memcpy(digits, header.ar_size, sizeof header.ar_size);
        if (!span_part(file, at + sizeof header, strtoull(digits, NULL, 10), &member) ||
            !read_member(&header, member, file, layout))
            return false;
        at += sizeof header + member.size + member.size % 2;
    }
    layout->binary.type = TYPE_UNLINKED;
    return true;
}

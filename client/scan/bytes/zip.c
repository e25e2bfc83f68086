#include "client/scan/bytes/zip.h"

#include "core/util/base.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#define MAX_UNPACKED_BYTES (UINT64_C(32) << 30)
#define PACKED             __attribute__((packed))

/* The records of PKWARE's APPNOTE, section 4.3. */
struct PACKED end_record {
    char signature[4];
    uint16_t unused[3];
    uint16_t entry_count;
    uint32_t directory_size, directory_at;
    uint16_t comment_size;
};

struct PACKED zip64_locator {
    char signature[4];
    uint32_t disk;
    uint64_t end_at;
    uint32_t disk_count;
};

struct PACKED zip64_end_record {
    char signature[4];
    char unused[28];
    uint64_t entry_count, directory_size, directory_at;
};

struct PACKED entry_record {
    char signature[4];
    uint16_t versions[2], flags, method, time, date;
    uint32_t crc, packed_size, size;
    uint16_t name_size, extra_size, comment_size;
    char unused[4];
    uint32_t attributes, header_at;
};

struct PACKED member_header {
    char signature[4];
    char unused[22];
    uint16_t name_size, extra_size;
};

struct PACKED extra_field {
    uint16_t kind, size;
};

enum {
    FLAG_ENCRYPTED = 1,
    METHOD_STORED = 0,
    FIELD_ZIP64 = 1,
    MADE_ON_UNIX = 3,

    MAX_ENTRIES = 1000 * 1000,
    /* Libraries deflate to a third or so, and runs of one byte to a thousandth. */
    MAX_RATIO = 100,
    BYTES_OF_ANY_RATIO = 256 * 1024 * 1024,
    MAX_PASSES = 4, /* over the members, with all the going back */
};

struct directory {
    struct span entries;
    uint64_t count;
    uint64_t shift; /* of every offset, by what was put before the zip */
};

static bool refuse_as_damaged(struct span zip)
{
    source_refuse(zip.source, "has a damaged zip directory");
    return false;
}

static bool read_record(struct span span, uint64_t at, const char *signature, void *to, size_t size)
{
    return span_read(span, at, to, size) &&
           (memcmp(to, signature, strlen(signature)) == 0 || refuse_as_damaged(span));
}

/* Only its comment follows it. Failing that it is the last one, with padding or a signature after.
 */
static bool find_end(struct span zip, uint64_t *found, struct end_record *end)
{
    struct end_record next;
    bool is_found = false;
    for (uint64_t at = zip.size - MIN(zip.size, sizeof *end + UINT16_MAX);
         span_find(zip, "PK\5\6", sizeof end->signature, &at); at++) {
        if (zip.size - at < sizeof next || !span_read(zip, at, &next, sizeof next) ||
            next.comment_size > zip.size - at - sizeof next)
            continue;
        *found = at;
        *end = next;
        is_found = true;
        if (next.comment_size == zip.size - at - sizeof next)
            break;
    }
    return is_found;
}

static bool find_directory(struct span zip, struct directory *directory)
{
    uint64_t at;
    struct end_record end;
    struct zip64_locator locator = {0};
    char start[sizeof end.signature + 1];
    if (!find_end(zip, &at, &end)) {
        source_refuse(zip.source, CUT_OFF);
        return false;
    }
    if (at >= sizeof locator && !span_read(zip, at - sizeof locator, &locator, sizeof locator))
        return false;

    struct zip64_end_record wide = {.entry_count = end.entry_count,
                                    .directory_size = end.directory_size,
                                    .directory_at = end.directory_at};
    if (memcmp(locator.signature, "PK\6\7", sizeof locator.signature) == 0) {
        at -= sizeof locator + sizeof wide;
        if (!read_record(zip, at, "PK\6\6", &wide, sizeof wide))
            return false;
    }
    if (wide.directory_size > at || wide.directory_at > at - wide.directory_size)
        return refuse_as_damaged(zip);
    directory->count = wide.entry_count;
    directory->shift = at - wide.directory_size - wide.directory_at;

    /* A zip that is cut off can end in the directory of one that it holds. */
    span_text(zip, 0, start, sizeof start);
    if (directory->shift && strcmp(start, "PK\3\4") == 0) {
        source_refuse(zip.source, CUT_OFF);
        return false;
    }
    return span_part(zip, at - wide.directory_size, wide.directory_size, &directory->entries);
}

bool zip_has_directory(struct span file)
{
    struct directory directory = {0};
    struct entry_record first;
    return find_directory(file, &directory) &&
           read_record(directory.entries, 0, "PK\1\2", &first, sizeof first);
}

/* The numbers that did not fit in 32 bits follow each other in one of the extra fields. */
static bool widen(struct span extras, struct member_place *place)
{
    uint64_t *numbers[] = {&place->size, &place->packed_size, &place->offset};
    struct extra_field field = {0};
    uint64_t at = 0;
    if (place->size != UINT32_MAX && place->packed_size != UINT32_MAX &&
        place->offset != UINT32_MAX)
        return true;

    for (; field.kind != FIELD_ZIP64; at += sizeof field) {
        at += field.size;
        if (!span_read(extras, at, &field, sizeof field))
            return false;
    }
    for (size_t i = 0; i < COUNT(numbers); i++) {
        if (*numbers[i] != UINT32_MAX)
            continue;
        if (!span_read(extras, at, numbers[i], sizeof *numbers[i]))
            return false;
        at += sizeof *numbers[i];
    }
    return true;
}

bool zip_locate(struct span zip, const struct zip_entry *entry, struct member_place *place)
{
    struct member_header header;
    *place = entry->place;
    if (!entry->is_readable)
        return source_refuse(zip.source,
                             "is encrypted, or packed with something other than deflate");
    if (!read_record(zip, place->offset, "PK\3\4", &header, sizeof header))
        return false;
    place->offset += sizeof header + header.name_size + header.extra_size;
    return span_part(zip, place->offset, place->packed_size, &zip);
}

static uint64_t honest_size(struct span zip)
{
    return MIN(MAX_UNPACKED_BYTES, BYTES_OF_ANY_RATIO + MAX_RATIO * zip.size);
}

static bool visit_entries(struct span zip, struct directory directory, zip_visitor *visit,
                          void *context)
{
    uint64_t at = 0, room = honest_size(zip);
    for (uint64_t i = 0; i < directory.count; i++) {
        struct entry_record entry;
        struct span name_bytes, extras;
        char name[PATH_MAX];
        if (!read_record(directory.entries, at, "PK\1\2", &entry, sizeof entry) ||
            !span_part(directory.entries, at + sizeof entry, entry.name_size, &name_bytes) ||
            !span_part(directory.entries, at + sizeof entry + entry.name_size, entry.extra_size,
                       &extras))
            return false;
        at += sizeof entry + entry.name_size + entry.extra_size + entry.comment_size;

        struct member_place place = {entry.header_at, entry.packed_size, entry.size, entry.crc,
                                     entry.method == Z_DEFLATED};
        if (!widen(extras, &place))
            return false;
        if (place.size > room)
            return source_refuse(zip.source, "unpacks to far more than a real package does");
        room -= place.size;

        span_text(name_bytes, 0, name, sizeof name);
        place.offset += directory.shift;
        bool is_readable =
            !(entry.flags & FLAG_ENCRYPTED) && (place.is_deflated || entry.method == METHOD_STORED);
        unsigned mode = entry.versions[0] >> 8 == MADE_ON_UNIX ? entry.attributes >> 16 : 0;
        visit(name, &(struct zip_entry){place, mode, is_readable}, context);
    }
    /* A count that is too low would leave members unread. */
    return at == directory.entries.size || refuse_as_damaged(zip);
}

bool zip_visit(struct span zip, zip_visitor *visit, void *context, struct unpacking *unpacking)
{
    struct directory directory = {0};
    unpacking->zip = zip;
    unpacking->allowance = MIN(MAX_UNPACKED_BYTES, MAX_PASSES * honest_size(zip));
    if (!find_directory(zip, &directory))
        return false;
    if (directory.count > MAX_ENTRIES)
        return source_refuse(zip.source, "has more than 1,000,000 entries");
    return visit_entries(zip, directory, visit, context) && !zip.source->problem.text[0];
}

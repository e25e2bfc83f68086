#include "client/scan/formats/binary.h"

#include "client/scan/formats/fatbin.h"
#include "client/scan/formats/layout.h"
#include "client/scan/formats/payload.h"
#include "core/nvidia/libraries.h"

#include <ar.h>
#include <elf.h>
#include <string.h>
#include <sys/param.h>

static const struct {
    const char *magic;
    enum format format;
} magics[] = {
    {ELFMAG, FORMAT_ELF},
    {"MZ\x90", FORMAT_PE},
    {"MZx", FORMAT_PE}, /* LLVM's linker */
    {ARMAG, FORMAT_ARCHIVE},
    {"!<thin>\n", FORMAT_ARCHIVE},
    {FATBIN_MAGIC, FORMAT_FATBIN},
    {"PK\3\4", FORMAT_ZIP},
    {"\xcf\xfa\xed\xfe", FORMAT_FOREIGN}, /* Mach-O */
    {"\xca\xfe\xba\xbe", FORMAT_FOREIGN}, /* several of those in one file */
};

static bool is_linker_script(const char *text)
{
    static const char *const commands[] = {"INPUT(", "INPUT (", "GROUP(", "GROUP ("};
    for (size_t i = 0; i < COUNT(commands); i++) {
        const char *found = strstr(text, commands[i]);
        if (found && (found == text || found[-1] == '\n'))
            return true;
    }
    return false;
}

enum format binary_format(struct span file)
{
    char head[4096] = "";
    span_text(file, 0, head, sizeof head);
    for (size_t i = 0; i < COUNT(magics); i++) {
        size_t length = strlen(magics[i].magic);
        if (memcmp(head, magics[i].magic, MIN(length, file.size)) == 0)
            return file.size < length ? FORMAT_REMAINS : magics[i].format;
    }
    if (memcmp(head, head + 1, sizeof head - 1) == 0)
        return FORMAT_REMAINS;
    if (payload_starts_ptx(head))
        return FORMAT_PTX;
    return is_linker_script(head) ? FORMAT_FOREIGN : FORMAT_OTHER;
}

static bool read_layout(struct span file, enum format format, struct layout *layout)
{
    layout->binary.type = format >= FORMAT_FATBIN ? TYPE_LOOSE : TYPE_LIBRARY;
    switch (format) {
    case FORMAT_ELF:
        return layout_read_elf(file, layout);
    case FORMAT_PE:
        return layout_read_pe(file, layout);
    case FORMAT_ARCHIVE:
        return layout_read_archive(file, layout);
    case FORMAT_FATBIN:
        return fatbin_read(file, &layout->inventory);
    case FORMAT_PTX:
        return payload_read_ptx(file, &layout->inventory);
    case FORMAT_FOREIGN:
        return true;
    case FORMAT_REMAINS:
        return source_refuse(file.source, CUT_OFF);
    default:
        return source_refuse(file.source, "is not a library, a program, device code or a wheel");
    }
}

/* A library made only of per-arch modules runs wherever some of them fit. */
static struct code join_sets(const struct inventory *inventory)
{
    struct code all = inventory->sets.items[0].code;
    all.images = pool_take(inventory->pool, inventory->tallies.count * sizeof *all.images);
    all.image_count = all.bytes = 0;
    all.module_count = inventory->module_count;
    for (size_t i = 0; all.images && i < inventory->sets.count; i++) {
        const struct code *set = &inventory->sets.items[i].code;
        for (size_t j = 0; j < set->image_count; j++)
            code_add(&all, set->images[j]);
        all.bytes += set->bytes;
    }
    return all;
}

static struct code speaking_code(const struct layout *layout)
{
    const struct inventory *inventory = &layout->inventory;
    struct code code = {0};
    if (inventory->sets.count)
        code = inventory->sets.items[0].code;
    if (inventory->sets.count > 1 && code_is_per_arch(&code))
        code = join_sets(inventory);

    /* Old objects can be linked to a newer runtime, which then sets the driver. */
    for (size_t i = 0; i < layout->binary.needed.count; i++) {
        int runtime = nvidia_runtime_version(layout->binary.needed.items[i]);
        if (runtime > code.toolkit)
            code_set_toolkit(&code, runtime, runtime < CUDA(11, 0));
    }
    return code;
}

static void take_inventory(struct layout *layout)
{
    const struct inventory *inventory = &layout->inventory;
    struct binary *binary = &layout->binary;
    binary->code = speaking_code(layout);
    binary->kernel_names = inventory->kernel_names;
    binary->module_count = inventory->module_count;
    binary->shows_cuda = inventory->header_count > 0;
    binary->tallies.items = inventory->tallies.items;
    binary->tallies.count = inventory->tallies.count;
    EACH (set, inventory->sets)
        APPEND(inventory->pool, binary->groups, set->code);

    if (binary->code.image_count)
        return;
    binary->opens_files = span_mentions(layout->symbol_names, "open");
    binary->opens_libraries = binary->opens_files && span_mentions(layout->symbol_names, "dlopen");
    if (layout->has_unread_code) {
        binary->health = OPAQUE;
        binary->damage = "holds code in a form that cuprobe does not read";
    }
}

void binary_read(struct span file, enum format format, unsigned searches, struct pool *pool,
                 struct binary *binary)
{
    struct layout layout = {.binary.format = format, .inventory.pool = pool};
    const char *problem = file.source->problem.text;
    if (read_layout(file, format, &layout) && !pool->is_exhausted)
        inventory_settle(&layout.inventory);
    if (!*problem && !pool->is_exhausted) {
        take_inventory(&layout);
        layout_search(&layout, layout.strings, searches);
    }
    if (*problem || pool->is_exhausted) {
        layout.binary =
            (struct binary){format, .health = BROKEN, .damage = pool_print(pool, "%s", problem)};
        layout_search(&layout, file, searches & FIND_SIGNS);
    }
    *binary = layout.binary;
}

int binary_ptx_version(const struct binary *binary)
{
    int version = 0;
    for (size_t i = 0; i < binary->tallies.count; i++)
        if (binary->tallies.items[i].image.target.kind == PTX)
            version = MAX(version, binary->tallies.items[i].image.version);
    return version;
}

enum compression binary_compression(const struct binary *binary)
{
    enum compression compression = COMPRESSION_NONE;
    for (size_t i = 0; i < binary->tallies.count; i++)
        compression = MAX(compression, binary->tallies.items[i].image.compression);
    return compression;
}

/* Where facts are kept between processes: a folder that only this user can write to. */
#pragma once

#include "core/util/text.h"

/* $XDG_RUNTIME_DIR, /tmp and /dev/shm, in that order. */
enum {
    STORE_PLACES = 3
};

struct store {
    int folder; /* -1 for a store that keeps nothing */
    struct word key;
};

/* This boot's part of a folder, which is given by path or is the user's in one of the places; -1 if
 * it is missing or not to be trusted. Nodes that share a disk thus share nothing on it. */
int store_open_folder(const char *path, const char *boot);
int store_open_place(int place, const char *boot, bool create);

/* The user's folder for remembered scans; -1 if there is to be none, or none can be made. */
int store_open_scans(void);

/* Takes the key's lock, which lasts until the returned descriptor is closed; -1 on failure. */
int store_lock(const struct store *store, bool wait);

/* Says that the holder of the lock is starting a round. */
void store_mark_round(const struct store *store, int64_t began_ms);

/* When the last round began, if someone holds the lock; otherwise -1. */
int64_t store_round_began_ms(const struct store *store);

/* Sets space aside for store_write(), so that a full disk shows before a round and not after. */
bool store_reserve(const struct store *store);

/* Replaces the contents in one step, or removes them if it cannot. The caller holds the lock. */
bool store_write(const struct store *store, const char *text);
void store_remove(const struct store *store);

/* For the caller to free; NULL if there is nothing. */
char *store_read(const struct store *store, size_t *length);

#include "search/analysis/conflicts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_OBJECTS = 1 << 17,
    MAX_CLOCK_WORDS = 1 << 23, /* of all objects together */
    MAX_ATOMICS = 1 << 20,     /* positions kept for each lane */
    JUST_NOW = 2000,           /* instructions */
    LONGEST_SECTION = 1 << 20, /* instructions after the taking of a lock */
    RECENT_LINES = 1 << 9,
    NESTING = 4, /* how many atomic instructions back a lock is looked for */
};

enum touch_flag {
    TOUCH_ATOMIC = 1 << 0,
    TOUCH_UPDATES = 1 << 1, /* writes what its thread read last */
    TOUCH_SPLIT = 1 << 2,   /* and there was an atomic instruction in between */
    TOUCH_REPEATS = 1 << 3, /* its thread was here just now */
    TOUCH_REPORTED = 1 << 4,
};

struct atomic {
    uint64_t position, address;
};

/* For each lane, the position up to which it is known to have come before. */
struct lane {
    uint64_t joined[CONFLICTS_LANES], synced[CONFLICTS_LANES];
    uint64_t last_atomic;
    struct buffer atomics; /* of struct atomic */
    uint64_t end;          /* or 0 while it goes on */
};

struct known_object {
    struct object facts;
    uint8_t sync_bytes; /* those that atomic instructions have worked on */
    unsigned ended;     /* one more than the lane whose end it announces */
    uint64_t *clock;
    size_t clock_size;
};

struct conflicts {
    struct conflict_listener listener;
    struct shadow shadow;
    struct shadow_line *recent[RECENT_LINES];
    struct lane *lanes[CONFLICTS_LANES];
    unsigned lane_count, last_reused;
    uint64_t latest; /* position */
    struct known_object *objects;
    size_t object_count, object_capacity, clock_words;
};

/* The cell in hand. */
struct visit {
    struct conflicts *conflicts;
    const struct location *location;
    struct shadow_line *line;
    struct cell *cell;
    uint64_t address;
    struct touch now;
};

struct conflicts *conflicts_create(struct conflict_listener listener) {
    struct conflicts *conflicts = memory_new(1, sizeof *conflicts);
    conflicts->listener = listener;
    return conflicts;
}

void conflicts_destroy(struct conflicts *conflicts) {
    for (unsigned i = 0; i < conflicts->lane_count; i++) {
        buffer_free(&conflicts->lanes[i]->atomics);
        free(conflicts->lanes[i]);
    }
    for (size_t i = 0; i < conflicts->object_count; i++)
        free(conflicts->objects[i].clock);
    free(conflicts->objects);
    shadow_free(&conflicts->shadow);
    free(conflicts);
}

static void advance(uint64_t *clock, const uint64_t *other, size_t size) {
    for (size_t i = 0; i < size; i++)
        clock[i] = other[i] > clock[i] ? other[i] : clock[i];
}

static void follow(struct conflicts *conflicts, unsigned lane, unsigned earlier,
                   uint64_t position) {
    struct lane *later = conflicts->lanes[lane];
    advance(later->joined, conflicts->lanes[earlier]->joined, conflicts->lane_count);
    advance(later->synced, conflicts->lanes[earlier]->synced, conflicts->lane_count);
    later->joined[earlier] = later->synced[earlier] = position;
}

/* Its new thread seems to be the old one, which can only hide conflicts between those two. */
static unsigned reuse_lane(struct conflicts *conflicts) {
    for (unsigned i = 0; i < CONFLICTS_LANES; i++) {
        conflicts->last_reused = (conflicts->last_reused + 1) % CONFLICTS_LANES;
        struct lane *lane = conflicts->lanes[conflicts->last_reused];
        if (lane->end) {
            buffer_free(&lane->atomics);
            memset(lane, 0, sizeof *lane);
            return conflicts->last_reused;
        }
    }
    return CONFLICTS_LANES;
}

unsigned conflicts_add_lane(struct conflicts *conflicts, unsigned parent, uint64_t position) {
    unsigned lane = conflicts->lane_count;
    if (lane < CONFLICTS_LANES)
        conflicts->lanes[conflicts->lane_count++] = memory_new(1, sizeof **conflicts->lanes);
    else
        lane = reuse_lane(conflicts);
    if (lane < CONFLICTS_LANES && parent < CONFLICTS_LANES)
        follow(conflicts, lane, parent, position + 1);
    return lane;
}

void conflicts_end_lane(struct conflicts *conflicts, unsigned lane) {
    conflicts->lanes[lane]->end = conflicts->latest + 1;
}

void conflicts_join(struct conflicts *conflicts, unsigned lane, unsigned ended) {
    uint64_t end = conflicts->lanes[ended]->end;
    if (conflicts->lanes[lane]->joined[ended] < end)
        follow(conflicts, lane, ended, end);
}

const struct object *conflicts_object(const struct conflicts *conflicts, uint32_t number) {
    return number - 1 < conflicts->object_count ? &conflicts->objects[number - 1].facts : NULL;
}

/* NULL if there are too many. */
static struct known_object *object_of(const struct visit *visit) {
    struct conflicts *conflicts = visit->conflicts;
    if (!visit->cell->object && conflicts->object_count < MAX_OBJECTS) {
        conflicts->objects = memory_grow(conflicts->objects, &conflicts->object_capacity,
                                         conflicts->object_count + 1, sizeof *conflicts->objects);
        conflicts->objects[conflicts->object_count++] =
            (struct known_object){.facts.address = visit->location->shared ? 0 : visit->address};
        visit->cell->object = conflicts->object_count;
        visit->line->has_objects = true;
    }
    return visit->cell->object ? &conflicts->objects[visit->cell->object - 1] : NULL;
}

static void add_site(struct conflicts *conflicts, struct object *object, uint32_t site) {
    for (size_t i = 0; i < object->site_count; i++)
        if (object->sites[i] == site)
            return;
    if (object->site_count < VARIABLE_POINTS)
        object->sites[object->site_count++] = site;
    conflicts->listener.site(conflicts->listener.context, site, object->traits);
}

/* Gives the lane's last atomic instructions before `position`, and returns how many. */
static size_t recent_atomics(const struct lane *lane, uint64_t position,
                             const struct atomic **out) {
    const struct atomic *atomics = (const struct atomic *)lane->atomics.data;
    size_t low = 0;
    for (size_t high = BUFFER_COUNT(&lane->atomics, *atomics); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (atomics[middle].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    size_t count = 0;
    while (count < low && count < NESTING &&
           position - atomics[low - count - 1].position < LONGEST_SECTION)
        count++;
    *out = count ? &atomics[low - count] : NULL;
    return count;
}

/* Where the earlier thread took a lock that this one has taken too, or 0. Much else orders two
 * accesses by chance, such as a count of threads or the allocator's own lock. */
static uint64_t common_lock(const struct visit *visit, const struct touch *earlier) {
    struct lane *const *lanes = visit->conflicts->lanes;
    const struct atomic *theirs = NULL;
    const struct atomic *ours = NULL;
    size_t our_count = recent_atomics(lanes[visit->now.lane], visit->now.position, &ours);
    for (size_t i = recent_atomics(lanes[earlier->lane], earlier->position - 1, &theirs); i-- > 0;)
        for (size_t j = 0; j < our_count; j++)
            if (theirs[i].address == ours[j].address)
                return theirs[i].position + 1;
    return 0;
}

static enum suspicion suspicion_of(unsigned trait, unsigned flags) {
    if (trait == TRAIT_GUARDED)
        return flags & TOUCH_SPLIT ? SUSPECT_SPLIT_UPDATE : SUSPECT_GUARDED;
    if (trait == TRAIT_RACY && (flags & TOUCH_UPDATES))
        return SUSPECT_LOST_UPDATE;
    if (trait == TRAIT_RACY)
        return flags & TOUCH_REPEATS ? SUSPECT_SECOND_LOOK : SUSPECT_RACE;
    return SUSPECT_SYNC;
}

static void report(const struct visit *visit, struct touch *earlier) {
    struct conflicts *conflicts = visit->conflicts;
    const struct conflict_listener *listener = &conflicts->listener;
    struct known_object *object = object_of(visit);
    bool ordered = earlier->position <= conflicts->lanes[visit->now.lane]->synced[earlier->lane];
    uint64_t locked = 0;
    unsigned trait = TRAIT_RACY;
    if (((earlier->flags | visit->now.flags) & TOUCH_ATOMIC) ||
        (object && (object->sync_bytes & earlier->bytes)))
        trait = TRAIT_SYNC;
    else if (ordered && (locked = common_lock(visit, earlier)))
        trait = TRAIT_GUARDED;
    listener->site(listener->context, visit->now.site, trait);
    if (object)
        object->facts.traits |= trait;
    if (earlier->flags & TOUCH_REPORTED)
        return;
    earlier->flags |= TOUCH_REPORTED;
    listener->site(listener->context, earlier->site, trait);
    if (object) {
        object->facts.conflicts++;
        add_site(conflicts, &object->facts, earlier->site);
    }
    struct conflict conflict = {suspicion_of(trait, earlier->flags), earlier->site,
                                earlier->position - 1, visit->cell->object};
    /* Holding a thread inside a lock only makes the other wait for it. */
    if (locked)
        conflict.position = locked - 1;
    else if (ordered && trait == TRAIT_RACY && conflict.suspicion != SUSPECT_LOST_UPDATE)
        conflict.suspicion = SUSPECT_GUARDED;
    listener->conflict(listener->context, &conflict);
}

static inline void compare(const struct visit *visit, struct touch *earlier) {
    if (earlier->lane != visit->now.lane && (earlier->bytes & visit->now.bytes) &&
        earlier->position > visit->conflicts->lanes[visit->now.lane]->joined[earlier->lane])
        report(visit, earlier);
}

/* A plain store can let go of a lock, and a plain load can see that it was. */
static void synchronise(const struct visit *visit, struct known_object *object, unsigned kinds) {
    struct conflicts *conflicts = visit->conflicts;
    struct lane *lane = conflicts->lanes[visit->now.lane];
    if (kinds & ENGINE_ACCESS_READ)
        advance(lane->synced, object->clock, object->clock_size);
    if (!(kinds & ENGINE_ACCESS_WRITE))
        return;
    size_t more = conflicts->lane_count - object->clock_size;
    if (more && conflicts->clock_words + more <= MAX_CLOCK_WORDS) {
        object->clock = memory_resize(object->clock, conflicts->lane_count, sizeof *object->clock);
        memset(object->clock + object->clock_size, 0, more * sizeof *object->clock);
        object->clock_size += more;
        conflicts->clock_words += more;
    }
    lane->synced[visit->now.lane] = visit->now.position;
    advance(object->clock, lane->synced, object->clock_size);
}

static void visit_object(const struct visit *visit, unsigned kinds) {
    struct known_object *object = object_of(visit);
    if (!object)
        return;
    if (object->facts.traits)
        add_site(visit->conflicts, &object->facts, visit->now.site);
    if (kinds & ENGINE_ACCESS_ATOMIC)
        object->sync_bytes |= visit->now.bytes;
    if (object->sync_bytes & visit->now.bytes)
        synchronise(visit, object, kinds);
}

static inline bool is_own(const struct visit *visit, const struct touch *touch) {
    return touch->lane == visit->now.lane && (touch->bytes & visit->now.bytes);
}

static inline void remember(const struct visit *visit, unsigned kinds) {
    struct cell *cell = visit->cell;
    struct touch now = visit->now;
    if ((is_own(visit, &cell->read) && now.position - cell->read.position < JUST_NOW) ||
        (is_own(visit, &cell->write) && now.position - cell->write.position < JUST_NOW))
        now.flags |= TOUCH_REPEATS;
    visit->line->used += !cell->read.bytes && !cell->write.bytes;
    if (!(kinds & ENGINE_ACCESS_WRITE)) {
        if (cell->read.lane != now.lane && cell->read.bytes)
            cell->other_read = cell->read;
        cell->read = now;
        return;
    }
    if (is_own(visit, &cell->read) && cell->read.position > cell->write.position) {
        bool split = visit->conflicts->lanes[now.lane]->last_atomic > cell->read.position;
        now.flags |= split ? TOUCH_UPDATES | TOUCH_SPLIT : TOUCH_UPDATES;
        if (now.flags & TOUCH_REPEATS)
            visit->conflicts->listener.site(visit->conflicts->listener.context, now.site,
                                            TRAIT_ACTS);
    }
    cell->write = now;
}

static inline void visit_cell(const struct visit *visit, unsigned kinds) {
    struct cell *cell = visit->cell;
    unsigned ended = cell->object ? visit->conflicts->objects[cell->object - 1].ended : 0;
    if (ended)
        conflicts_join(visit->conflicts, visit->now.lane, ended - 1);
    compare(visit, &cell->write);
    if (kinds & ENGINE_ACCESS_WRITE) {
        compare(visit, &cell->read);
        compare(visit, &cell->other_read);
    }
    if (cell->object || (kinds & ENGINE_ACCESS_ATOMIC))
        visit_object(visit, kinds);
    remember(visit, kinds);
}

static inline struct visit begin_visit(struct conflicts *conflicts,
                                       const struct location *location) {
    struct shadow_line **recent = &conflicts->recent[location->line % RECENT_LINES];
    if (!*recent || (*recent)->key != location->line)
        *recent = shadow_line(&conflicts->shadow, location->line);
    return (struct visit){
        .conflicts = conflicts,
        .location = location,
        .line = *recent,
        .cell = &(*recent)->cells[location->address % SHADOW_LINE_BYTES / SHADOW_CELL_BYTES],
        .address = location->address / SHADOW_CELL_BYTES * SHADOW_CELL_BYTES,
    };
}

void conflicts_access(struct conflicts *conflicts, unsigned lane, uint32_t site,
                      const struct location *location, const struct engine_access *access) {
    bool atomic = access->kinds & ENGINE_ACCESS_ATOMIC;
    struct visit visit = begin_visit(conflicts, location);
    conflicts->latest = access->position;
    visit.now = (struct touch){access->position + 1, lane, 0, atomic ? TOUCH_ATOMIC : 0, site};
    uint64_t bytes = ((1ULL << access->size) - 1) << location->address % SHADOW_CELL_BYTES;
    for (; bytes; bytes >>= SHADOW_CELL_BYTES, visit.cell++, visit.address += SHADOW_CELL_BYTES) {
        visit.now.bytes = bytes;
        visit_cell(&visit, access->kinds);
    }
    if (atomic) {
        struct lane *own = conflicts->lanes[lane];
        own->last_atomic = access->position + 1;
        struct atomic done = {access->position, location->line * SHADOW_LINE_BYTES +
                                                    location->address % SHADOW_LINE_BYTES};
        if (own->atomics.size < MAX_ATOMICS * sizeof done)
            buffer_append(&own->atomics, &done, sizeof done);
    }
}

void conflicts_adopt(struct conflicts *conflicts, uint32_t site, const struct location *location) {
    const struct cell *cell = begin_visit(conflicts, location).cell;
    struct object *object = cell->object ? &conflicts->objects[cell->object - 1].facts : NULL;
    if (object && object->traits)
        add_site(conflicts, object, site);
}

void conflicts_announce_end(struct conflicts *conflicts, unsigned lane,
                            const struct location *location) {
    struct visit visit = begin_visit(conflicts, location);
    struct known_object *object = object_of(&visit);
    if (object)
        object->ended = lane + 1;
}

/* Whose code a class is, and where its source is. */
#pragma once

#include "debug/hotspot/heap.h"

/* It goes by the class's name and by where it was loaded from, and reads no file. */
enum rank origin_rank(struct jvm *jvm, const struct java_class *class);

/* The part of that which goes by a path: the directory or jar that a class was loaded from. */
enum rank origin_rank_of_path(const char *path, const char *working_directory);

/* As much of its source's path as the class tells, such as "java/util/HashMap.java"; or NULL. The
 * caller frees it. */
char *origin_source_name(struct jvm *jvm, const struct java_class *class);
/* The same, but the whole path if the file is found in the project. That makes *rank RANK_OWN. */
char *origin_source(struct jvm *jvm, const struct java_class *class, enum rank *rank);

/* Whether a native library or program is part of the JDK. */
bool origin_is_in_jdk(const struct jvm *jvm, const char *path);

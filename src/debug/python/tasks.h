/* The tasks of asyncio, each with its chain of suspended coroutines as a stack. */
#pragma once

#include "debug/language/language.h"

void python_visit_tasks(const struct view *view, const struct stack *thread, task_visitor *visit,
                        void *context);

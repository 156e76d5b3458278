/* Decodes bytecode, specialised or not, into operations that are the same in every version. */
#pragma once

#include "debug/python/code.h"

enum python_operation {
    OPERATION_HIDDEN = '!', /* a tracer or a compiler has put its own in place of the real one */
    OPERATION_OTHER = '-',
    OPERATION_OTHER_ON_DATA = 'u', /* it may read or change what threads share */
    OPERATION_NOTHING = '.',
    OPERATION_EXTEND = 'e',
    OPERATION_RESUME = 'R', /* or what comes before that in a function */
    OPERATION_LOAD_LOCAL = 'f',
    OPERATION_LOAD_TWO_LOCALS = 'F',
    OPERATION_POP_AND_LOAD_LOCAL = 'S',
    OPERATION_POP = 'p',
    OPERATION_LOAD_CONSTANT = 'c',
    OPERATION_LOAD_NUMBER = 'i',
    OPERATION_LOAD_GLOBAL = 'g',
    OPERATION_LOAD_NAME = 'n',
    OPERATION_STORE_NAME = 'N', /* each kind of store stands for a deletion too */
    OPERATION_LOAD_CELL = 'd',
    OPERATION_STORE_CELL = 'D',
    OPERATION_LOAD_ATTRIBUTE = 'a',
    OPERATION_LOAD_METHOD = 'm',
    OPERATION_STORE_ATTRIBUTE = 'A',
    OPERATION_LOAD_ITEM = 'b',
    OPERATION_STORE_ITEM = 'B',
    OPERATION_CONTAINS = 'k',
    OPERATION_BINARY = 'o',
    OPERATION_UNARY = 'T',
    OPERATION_ITERATE = 'I',
    OPERATION_NEXT = 'r',
    OPERATION_PRECALL = 'P', /* which makes the call itself once it is specialised */
    OPERATION_CALL = 'C',
    OPERATION_CALL_WITH_NAMES = 'K',
    OPERATION_COPY = 'y',
    OPERATION_DUPLICATE = '1',
    OPERATION_DUPLICATE_TWO = '2',
    OPERATION_SWAP = 'w',
    OPERATION_ROTATE_TWO = '3',
    OPERATION_ROTATE_THREE = '4',
    OPERATION_BUILD = 'l',
    OPERATION_JUMP = 'j', /* forwards */
    OPERATION_TEST = 't',
};

struct python_instruction {
    uint32_t offset, end; /* the end is past its caches */
    enum python_operation operation;
    uint32_t argument;
};

/* Appends a struct python_instruction for each, or fails if they cannot be read. */
bool python_decode(const struct python *py, struct python_bytecode bytecode, struct buffer *out);

/* Of a jump, a test, or the end of an iteration. */
uint64_t python_jump_target(const struct python *py, const struct python_instruction *instruction);

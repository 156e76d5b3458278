"""Prints this version's row of src/debug/python/opcodes.h, from the interpreter's own tables."""

import dis
import opcode
import re
import sys

# The letters are those of enum python_operation. The first pattern that matches a name counts.
LETTERS = [
    ("!", "INSTRUMENTED_LINE|INSTRUMENTED_INSTRUCTION|ENTER_EXECUTOR"),
    ("e", "EXTENDED_ARG.*"),
    ("R", "RESUME|MAKE_CELL|COPY_FREE_VARS"),
    (".", "NOP|NOT_TAKEN|PUSH_NULL|KW_NAMES"),
    ("F", "LOAD_FAST.*_LOAD_FAST.*"),
    ("S", "STORE_FAST_LOAD_FAST"),
    ("f", "LOAD_FAST.*"),
    ("p", "STORE_FAST|POP_TOP"),
    ("c", "LOAD_CONST"),
    ("i", "LOAD_SMALL_INT"),
    ("g", "LOAD_GLOBAL"),
    ("n", "LOAD_NAME"),
    ("N", "(STORE|DELETE)_(GLOBAL|NAME)"),
    ("d", "LOAD_DEREF"),
    ("D", "(STORE|DELETE)_DEREF"),
    ("a", "LOAD_ATTR"),
    ("m", "LOAD_METHOD"),
    ("A", "(STORE|DELETE)_ATTR"),
    ("b", "BINARY_SUBSCR"),
    ("B", "(STORE|DELETE)_SUBSCR"),
    ("u", "BINARY_SLICE"),
    ("k", "CONTAINS_OP"),
    ("o", "BINARY_.*|INPLACE_.*|COMPARE_OP|IS_OP"),
    ("T", "TO_BOOL|UNARY_.*"),
    ("I", "GET_ITER"),
    ("r", "FOR_ITER"),
    ("P", "PRECALL"),
    ("C", "CALL|CALL_FUNCTION|CALL_METHOD"),
    ("K", "CALL_KW|CALL_FUNCTION_KW"),
    ("y", "COPY"),
    ("1", "DUP_TOP"),
    ("2", "DUP_TOP_TWO"),
    ("w", "SWAP"),
    ("3", "ROT_TWO"),
    ("4", "ROT_THREE"),
    ("l", "BUILD_(TUPLE|LIST|SET|STRING|SLICE)"),
    ("j", "JUMP_FORWARD"),
    ("u", "POP_JUMP_BACKWARD_IF_.*"),
    ("t", "POP_JUMP_.*|JUMP_IF_.*_OR_POP"),
    ("u", "CALL_.*|.*WITH.*|UNPACK_.*|.*_(EXTEND|UPDATE|MERGE)|FORMAT_.*|STORE_SLICE|MATCH_.*"),
    ("u", "GET_LEN|LOAD_SUPER_ATTR|LOAD_CLASSDEREF|LOAD_FROM_.*|IMPORT_FROM|CONVERT_VALUE"),
    ("-", ".*"),
]


def base_name(name):
    for base, family in getattr(opcode, "_specializations", {}).items():
        if name in family:
            return base
    plain = name.replace("INSTRUMENTED_", "")
    return plain if plain in opcode.opmap else name


def caches(name):
    entries = getattr(opcode, "_inline_cache_entries", {})
    if isinstance(entries, dict):
        return entries.get(name, 0)
    return entries[opcode.opmap[name]] if name in opcode.opmap else 0


letters, sizes = ["-"] * 256, ["0"] * 256
for name, number in getattr(dis, "_all_opmap", opcode.opmap).items():
    if number < 256:
        base = base_name(name)
        letters[number] = next(letter for letter, names in LETTERS if re.fullmatch(names, base))
        sizes[number] = chr(ord("0") + caches(base))

print(f"VERSION({sys.version_info.minor},")
for row, end in ((letters, ","), (sizes, ")")):
    print("\n".join(f'    "{"".join(row[at:at + 64])}"' for at in range(0, 256, 64)) + end)

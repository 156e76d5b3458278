/* Prints the rows of src/debug/python/offsets.h that a version of CPython has, from its own
 * headers. */
#define Py_BUILD_CORE 1
#include <Python.h>

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_object.h>
#include <internal/pycore_runtime.h>
#include <opcode.h>
#include <stddef.h>

#define MINOR PY_MINOR_VERSION

#if MINOR >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#endif
#if MINOR >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define VALUE(row, value) printf(#row " %d\n", (int)(value))
#define FIELD(row, type, member) VALUE(row, offsetof(type, member))

static void print_types(void) {
    VALUE(header_size, sizeof(PyObject));
    FIELD(object_type, PyObject, ob_type);
    FIELD(object_length, PyVarObject, ob_size);
#ifdef Py_GIL_DISABLED
    FIELD(object_local_count, PyObject, ob_ref_local);
    FIELD(object_shared_count, PyObject, ob_ref_shared);
#endif
    FIELD(type_name, PyTypeObject, tp_name);
    FIELD(type_basic_size, PyTypeObject, tp_basicsize);
    FIELD(type_item_size, PyTypeObject, tp_itemsize);
    FIELD(type_flags, PyTypeObject, tp_flags);
    FIELD(type_base, PyTypeObject, tp_base);
    FIELD(type_dict, PyTypeObject, tp_dict);
    FIELD(type_dict_offset, PyTypeObject, tp_dictoffset);
    FIELD(type_mro, PyTypeObject, tp_mro);
#if MINOR >= 11
    FIELD(type_shared_keys, PyHeapTypeObject, ht_cached_keys);
    PyTypeObject type = {.tp_flags = Py_TPFLAGS_MANAGED_DICT};
    PyObject object = {.ob_type = &type};
#if MINOR == 12
    VALUE(managed_dict, (char *)_PyObject_DictOrValuesPointer(&object) - (char *)&object);
#else
    VALUE(managed_dict, (char *)_PyObject_ManagedDictPointer(&object) - (char *)&object);
#endif
#if MINOR == 11
    VALUE(managed_values, (char *)_PyObject_ValuesPointer(&object) - (char *)&object);
#endif
#endif
    FIELD(member_definition, PyMemberDescrObject, d_member);
}

static void print_gil(void) {
    FIELD(gil_interval, struct _gil_runtime_state, interval);
    FIELD(gil_mutex, struct _gil_runtime_state, mutex);
#ifdef Py_GIL_DISABLED
    FIELD(gil_enabled, struct _gil_runtime_state, enabled);
#endif
#if MINOR >= 13
    FIELD(published_gil, _Py_DebugOffsets, interpreter_state.ceval_gil);
    FIELD(thread_breaker, PyThreadState, eval_breaker);
#else
    FIELD(interpreter_breaker, PyInterpreterState, ceval.eval_breaker);
#endif
#if MINOR == 12
    FIELD(interpreter_gil, PyInterpreterState, ceval.gil);
#elif MINOR < 12
    FIELD(runtime_gil, _PyRuntimeState, ceval.gil);
#endif
#if MINOR < 11
    VALUE(interpreter_size, sizeof(PyInterpreterState));
#endif
}

static void print_strings(void) {
    PyASCIIObject text = {.state.kind = 1};
    unsigned state;
    memcpy(&state, &text.state, sizeof state);
    FIELD(str_length, PyASCIIObject, length);
    FIELD(str_state, PyASCIIObject, state);
    VALUE(str_kind_bit, __builtin_ctz(state));
    VALUE(str_ascii_data, sizeof(PyASCIIObject));
    VALUE(str_compact_data, sizeof(PyCompactUnicodeObject));
    FIELD(bytes_data, PyBytesObject, ob_sval);
    FIELD(bytearray_data, PyByteArrayObject, ob_start);
}

static void print_values(void) {
#if MINOR >= 12
    FIELD(int_digits, PyLongObject, long_value.ob_digit);
#else
    FIELD(int_digits, PyLongObject, ob_digit);
#endif
    FIELD(float_value, PyFloatObject, ob_fval);
    FIELD(cell_value, PyCellObject, ob_ref);
    FIELD(weakref_object, PyWeakReference, wr_object);
    FIELD(function_name, PyFunctionObject, func_qualname);
    FIELD(method_function, PyMethodObject, im_func);
    FIELD(exception_arguments, PyBaseExceptionObject, args);
    FIELD(exception_traceback, PyBaseExceptionObject, traceback);
    FIELD(tuple_items, PyTupleObject, ob_item);
    FIELD(list_items, PyListObject, ob_item);
    FIELD(set_mask, PySetObject, mask);
    FIELD(set_table, PySetObject, table);
    FIELD(dict_used, PyDictObject, ma_used);
    FIELD(dict_keys, PyDictObject, ma_keys);
    FIELD(dict_values, PyDictObject, ma_values);
#if MINOR >= 11
    FIELD(keys_index_bits, PyDictKeysObject, dk_log2_index_bytes);
    FIELD(keys_kind, PyDictKeysObject, dk_kind);
    FIELD(keys_count, PyDictKeysObject, dk_nentries);
    FIELD(keys_indices, PyDictKeysObject, dk_indices);
    FIELD(values_items, PyDictValues, values);
#endif
}

static void print_threads(void) {
    FIELD(thread_next, PyThreadState, next);
    FIELD(thread_interpreter, PyThreadState, interp);
    FIELD(thread_id, PyThreadState, thread_id);
#if MINOR >= 13
    FIELD(published_interpreters, _Py_DebugOffsets, runtime_state.interpreters_head);
    FIELD(published_next, _Py_DebugOffsets, interpreter_state.next);
    FIELD(published_threads, _Py_DebugOffsets, interpreter_state.threads_head);
    FIELD(published_modules, _Py_DebugOffsets, interpreter_state.imports_modules);
    FIELD(published_thread_size, _Py_DebugOffsets, thread_state.size);
    FIELD(thread_frame, PyThreadState, current_frame);
#else
    FIELD(runtime_interpreters, _PyRuntimeState, interpreters.head);
    FIELD(interpreter_next, PyInterpreterState, next);
#endif
#if MINOR >= 14
    VALUE(thread_tasks, offsetof(_PyThreadStateImpl, asyncio_tasks_head) - sizeof(PyThreadState));
#endif
#if MINOR == 11 || MINOR == 12
    FIELD(interpreter_threads, PyInterpreterState, threads.head);
    FIELD(thread_cframe, PyThreadState, cframe);
    FIELD(cframe_frame, _PyCFrame, current_frame);
    FIELD(cframe_previous, _PyCFrame, previous);
#elif MINOR < 11
    FIELD(interpreter_threads, PyInterpreterState, tstate_head);
    FIELD(thread_frame, PyThreadState, frame);
#endif
#if MINOR == 12
    FIELD(interpreter_modules, PyInterpreterState, imports.modules);
#endif
#if MINOR >= 12
    FIELD(thread_exception, PyThreadState, current_exception);
#else
    FIELD(interpreter_modules, PyInterpreterState, modules);
    FIELD(thread_exception_type, PyThreadState, curexc_type);
    FIELD(thread_traceback, PyThreadState, curexc_traceback);
#endif
}

static void print_frames(void) {
#if MINOR >= 11
    typedef _PyInterpreterFrame Frame;
    FIELD(frame_previous, Frame, previous);
    FIELD(frame_locals, Frame, localsplus);
    FIELD(frame_owner, Frame, owner);
    FIELD(generator_frame, PyGenObject, gi_iframe);
    FIELD(generator_state, PyGenObject, gi_frame_state);
#else
    typedef PyFrameObject Frame;
    FIELD(frame_previous, Frame, f_back);
    FIELD(frame_locals, Frame, f_localsplus);
    FIELD(frame_instruction, Frame, f_lasti);
    FIELD(generator_frame, PyGenObject, gi_frame);
#endif
    FIELD(frame_globals, Frame, f_globals);
    FIELD(frame_builtins, Frame, f_builtins);
    FIELD(frame_namespace, Frame, f_locals);
#if MINOR >= 13
    FIELD(frame_code, Frame, f_executable);
    FIELD(frame_instruction, Frame, instr_ptr);
#else
    FIELD(frame_code, Frame, f_code);
#endif
#if MINOR == 11 || MINOR == 12
    FIELD(frame_instruction, Frame, prev_instr);
#endif
#if MINOR == 11
    FIELD(frame_is_entry, Frame, is_entry);
#endif
#if MINOR == 9
    FIELD(frame_stack_end, Frame, f_stacktop);
    FIELD(frame_state, Frame, f_executing);
#elif MINOR == 10
    FIELD(frame_stack_depth, Frame, f_stackdepth);
    FIELD(frame_state, Frame, f_state);
#elif MINOR < 14
    FIELD(frame_stack_depth, Frame, stacktop);
#else
    FIELD(frame_stack_end, Frame, stackpointer);
#endif
}

static void print_code(void) {
    FIELD(code_name, PyCodeObject, co_name);
    FIELD(code_file, PyCodeObject, co_filename);
    FIELD(code_first_line, PyCodeObject, co_firstlineno);
    FIELD(code_flags, PyCodeObject, co_flags);
    FIELD(code_positional_count, PyCodeObject, co_argcount);
    FIELD(code_keyword_count, PyCodeObject, co_kwonlyargcount);
    FIELD(code_names, PyCodeObject, co_names);
    FIELD(code_constants, PyCodeObject, co_consts);
#if MINOR == 9
    FIELD(code_lines, PyCodeObject, co_lnotab);
#else
    FIELD(code_lines, PyCodeObject, co_linetable);
#endif
#if MINOR >= 11
    FIELD(code_size, PyCodeObject, co_code_adaptive);
    FIELD(code_qualified_name, PyCodeObject, co_qualname);
    FIELD(code_local_names, PyCodeObject, co_localsplusnames);
    FIELD(code_local_kinds, PyCodeObject, co_localspluskinds);
    VALUE(code_starts_handler, PUSH_EXC_INFO);
    FIELD(code_first_traceable, PyCodeObject, _co_firsttraceable);
#else
    VALUE(code_size, sizeof(PyCodeObject));
    FIELD(code_bytes, PyCodeObject, co_code);
    FIELD(code_local_names, PyCodeObject, co_varnames);
    FIELD(code_cell_names, PyCodeObject, co_cellvars);
    FIELD(code_free_names, PyCodeObject, co_freevars);
#endif
#if MINOR >= 14 && defined Py_GIL_DISABLED
    FIELD(code_copies, PyCodeObject, co_tlbc);
#endif
}

int main(void) {
    print_types();
    print_gil();
    print_strings();
    print_values();
    print_threads();
    print_frames();
    print_code();
    return 0;
}

/* An extension module that calls back into Python, or with EMBED a program that has it built in. */
#include <Python.h>

static PyObject *call(PyObject *module, PyObject *function) {
    (void)module;
    PyObject *result = PyObject_CallNoArgs(function); // calls back
    Py_XDECREF(result);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"call", call, METH_O, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "callback", .m_methods = methods};

PyMODINIT_FUNC PyInit_callback(void) {
    return PyModule_Create(&definition);
}

#ifdef EMBED
int main(int count, char **words) {
    PyImport_AppendInittab("callback", PyInit_callback);
    Py_Initialize();
    int status = count < 2 || PyRun_SimpleFile(fopen(words[1], "r"), words[1]); // embeds
    return status;
}
#endif

package rewindagent;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Two small edits to a class file, for which no library is in every JDK. The format is in chapter 4
 * of the Java Virtual Machine Specification. Existing code is never changed, and new code has no
 * branches, so no stack map has to be computed.
 */
final class ClassFile {
    private static final int UTF8 = 1, LONG = 5, DOUBLE = 6, CLASS = 7, METHOD = 10, NAME_TYPE = 12;
    /** The size of each kind of constant, by its tag. */
    private static final int[] SIZES = {
        0, 0, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2,
    };
    private static final int POOL_COUNT_OFFSET = 8;

    private static final int PRIVATE = 2, VISIBILITY = 7, STATIC = 8;
    private static final int BRIDGE = 0x40, NATIVE = 0x100, ABSTRACT = 0x400;

    private static final int ACONST_NULL = 1, BIPUSH = 16, ALOAD = 25, ASTORE = 58, AASTORE = 83;
    private static final int POP = 87, DUP = 89, IRETURN = 172, ARETURN = 176, RETURN = 177;
    private static final int INVOKEVIRTUAL = 182, INVOKESPECIAL = 183, INVOKESTATIC = 184;
    private static final int ANEWARRAY = 189, CHECKCAST = 192;

    private static final String AGENT = "rewindagent/Agent";
    private static final String INTEGER = "java/lang/Integer";
    private static final String BEFORE = "(ILjava/lang/Object;[Ljava/lang/Object;)V";
    private static final String AFTER =
            "(Ljava/lang/Object;ILjava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;";

    private static final class Output extends DataOutputStream {
        Output() {
            super(new ByteArrayOutputStream());
        }

        void shorts(int... values) throws IOException {
            for (int value : values) {
                writeShort(value);
            }
        }

        void bytes(int... values) throws IOException {
            for (int value : values) {
                write(value);
            }
        }

        void instruction(int opcode, int constant) throws IOException {
            write(opcode);
            writeShort(constant);
        }

        byte[] toBytes() {
            return ((ByteArrayOutputStream) out).toByteArray();
        }
    }

    private final ByteBuffer file;
    /** Where each of the file's own constants starts, at its tag. */
    private final int[] constants;

    private final List<Integer> methods = new ArrayList<>();
    private final int poolEnd, methodsStart, methodsEnd;
    private final Output newConstants = new Output(), newMethods = new Output();
    private int constantCount, methodCount;

    ClassFile(byte[] bytes) {
        file = ByteBuffer.wrap(bytes.clone());
        constantCount = shortAt(POOL_COUNT_OFFSET);
        constants = new int[constantCount];
        int at = POOL_COUNT_OFFSET + 2;
        for (int i = 1; i < constantCount; i++) {
            int tag = file.get(at);
            constants[i] = at;
            at += 1 + (tag == UTF8 ? 2 + shortAt(at + 1) : SIZES[tag]);
            i += tag == LONG || tag == DOUBLE ? 1 : 0;
        }
        poolEnd = at;
        int fieldsStart = poolEnd + 8 + 2 * shortAt(poolEnd + 6);
        methodsStart = readMembers(fieldsStart, new ArrayList<>());
        methodsEnd = readMembers(methodsStart, methods);
        methodCount = methods.size();
    }

    private int shortAt(int offset) {
        return file.getChar(offset);
    }

    /** One character for each byte, which is enough to compare names and to copy them. */
    private String text(int constant) {
        int at = constants[constant];
        return new String(file.array(), at + 3, shortAt(at + 1), StandardCharsets.ISO_8859_1);
    }

    private int readMembers(int start, List<Integer> offsets) {
        int at = start + 2;
        for (int left = shortAt(start); left > 0; left--) {
            offsets.add(at);
            int attributes = shortAt(at + 6);
            for (at += 8; attributes > 0; attributes--) {
                at += 6 + file.getInt(at + 2);
            }
        }
        return at;
    }

    private int addText(String text) throws IOException {
        newConstants.write(UTF8);
        newConstants.writeShort(text.length());
        newConstants.writeBytes(text);
        return constantCount++;
    }

    private int add(int tag, int... parts) throws IOException {
        newConstants.write(tag);
        newConstants.shorts(parts);
        return constantCount++;
    }

    private int addClass(String name) throws IOException {
        return add(CLASS, addText(name));
    }

    private int addMethod(String owner, String name, String descriptor) throws IOException {
        return add(METHOD, addClass(owner), add(NAME_TYPE, addText(name), addText(descriptor)));
    }

    /**
     * Renames each method whose name and descriptor start so, and puts one in its place that calls
     * it between {@link Agent#before} and {@link Agent#after}. It must take only objects, and
     * return an object, an int, a boolean or nothing.
     */
    void wrap(String start, int hook) throws IOException {
        for (int at : methods) {
            int flags = shortAt(at), name = shortAt(at + 2), type = shortAt(at + 4);
            if ((flags & (BRIDGE | NATIVE | ABSTRACT)) != 0
                    || name >= constants.length
                    || !text(name).concat(text(type)).startsWith(start)) {
                continue;
            }
            int newName = addText(text(name).concat("$rewind"));
            int original = add(METHOD, shortAt(poolEnd + 2), add(NAME_TYPE, newName, type));
            int count = countParameters(text(type));
            byte[] code = wrapperCode(hook, original, (flags & STATIC) != 0, count, text(type));
            file.putShort(at, (short) (flags & ~VISIBILITY | PRIVATE));
            file.putShort(at + 2, (short) newName);
            newMethods.shorts(flags, name, type, 1, addText("Code"));
            newMethods.writeInt(12 + code.length);
            newMethods.shorts(count + 4, count + 2); // the sizes of the stack and the locals
            newMethods.writeInt(code.length);
            newMethods.write(code);
            newMethods.shorts(0, 0); // no handlers and no attributes
            methodCount++;
        }
    }

    private static int countParameters(String descriptor) throws IOException {
        int count = 0;
        for (int at = 1; descriptor.charAt(at) != ')'; at = descriptor.indexOf(';', at) + 1) {
            if (!descriptor.startsWith("L", at) && !descriptor.startsWith("[L", at)) {
                throw new IOException("cannot wrap a method of the type ".concat(descriptor));
            }
            count++;
        }
        return count;
    }

    private byte[] wrapperCode(int hook, int original, boolean isStatic, int count, String type)
            throws IOException {
        Output code = new Output();
        int first = isStatic ? 0 : 1, array = first + count;
        int[] self = isStatic ? new int[] {ACONST_NULL} : new int[] {ALOAD, 0};
        code.bytes(BIPUSH, count);
        code.instruction(ANEWARRAY, addClass("java/lang/Object"));
        for (int i = 0; i < count; i++) {
            code.bytes(DUP, BIPUSH, i, ALOAD, first + i, AASTORE);
        }
        code.bytes(ASTORE, array, BIPUSH, hook);
        code.bytes(self);
        code.bytes(ALOAD, array);
        code.instruction(INVOKESTATIC, addMethod(AGENT, "before", BEFORE));

        for (int i = 0; i < array; i++) {
            code.bytes(ALOAD, i);
        }
        code.instruction(isStatic ? INVOKESTATIC : INVOKESPECIAL, original);

        String result = type.substring(type.indexOf(')') + 1);
        boolean isVoid = result.equals("V"), isInt = result.equals("I") || result.equals("Z");
        if (isVoid) {
            code.bytes(ACONST_NULL);
        } else if (isInt) {
            code.instruction(INVOKESTATIC, addMethod(INTEGER, "valueOf", "(I)Ljava/lang/Integer;"));
        } else if (!result.startsWith("L")) {
            throw new IOException("cannot wrap a method of the type ".concat(type));
        }
        code.bytes(BIPUSH, hook);
        code.bytes(self);
        code.bytes(ALOAD, array);
        code.instruction(INVOKESTATIC, addMethod(AGENT, "after", AFTER));
        if (isVoid) {
            code.bytes(POP, RETURN);
        } else if (isInt) {
            code.instruction(CHECKCAST, addClass(INTEGER));
            code.instruction(INVOKEVIRTUAL, addMethod(INTEGER, "intValue", "()I"));
            code.bytes(IRETURN);
        } else {
            code.instruction(CHECKCAST, addClass(result.substring(1, result.length() - 1)));
            code.bytes(ARETURN);
        }
        return code.toBytes();
    }

    byte[] toBytes() throws IOException {
        Output out = new Output();
        out.write(file.array(), 0, POOL_COUNT_OFFSET);
        out.writeShort(constantCount);
        copy(out, POOL_COUNT_OFFSET + 2, poolEnd);
        out.write(newConstants.toBytes());
        copy(out, poolEnd, methodsStart);
        out.writeShort(methodCount);
        copy(out, methodsStart + 2, methodsEnd);
        out.write(newMethods.toBytes());
        copy(out, methodsEnd, file.capacity());
        return out.toBytes();
    }

    /** The file as it was given, but with each key replaced by its value in every name. */
    byte[] renamed(Map<String, String> names) throws IOException {
        Output out = new Output();
        int copied = 0;
        for (int i = 1; i < constants.length; i++) {
            if (constants[i] != 0 && file.get(constants[i]) == UTF8) {
                String text = text(i);
                copy(out, copied, constants[i] + 1);
                copied = constants[i] + 3 + text.length();
                for (Map.Entry<String, String> name : names.entrySet()) {
                    text = text.replace(name.getKey(), name.getValue());
                }
                out.writeShort(text.length());
                out.writeBytes(text);
            }
        }
        copy(out, copied, file.capacity());
        return out.toBytes();
    }

    private void copy(Output out, int start, int end) throws IOException {
        out.write(file.array(), start, end - start);
    }
}

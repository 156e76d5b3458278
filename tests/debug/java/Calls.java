import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.util.function.IntUnaryOperator;

/** Makes every kind of call, over and over, between two lines of output. */
public class Calls {
    interface Shape {
        int sides(int scale);
    }

    static class Square implements Shape {
        public int sides(int scale) {
            return 4 * scale;
        }
    }

    static class Triangle implements Shape {
        public synchronized int sides(int scale) {
            return 3 * scale;
        }
    }

    static class Circle implements Shape {
        public int sides(int scale) {
            return many(scale, 1, 2, 3, 4, 5, 6, 7L);
        }
    }

    static final Shape[] SHAPES = {new Square(), new Triangle(), new Circle()};
    static final int[] FROM = new int[40];
    static final RuntimeException ERROR = new RuntimeException();
    static IntUnaryOperator lambda = Calls::twice;
    static Object kept;

    static int many(int a, int b, int c, int d, int e, int f, int g, long h) {
        return a + b + c + d + e + f + g + (int) h;
    }

    static int twice(int number) {
        return 2 * number;
    }

    static int copy(int length) {
        int[] to = new int[length];
        System.arraycopy(FROM, 0, to, 0, length);
        kept = to;
        return Thread.holdsLock(to) ? 0 : length;
    }

    static void fail() {
        throw ERROR;
    }

    static int round(int number, boolean fails) {
        int sum = 0;
        for (Shape shape : SHAPES) {
            sum += shape.sides(number); // calls sides
        }
        sum += lambda.applyAsInt(number); // calls twice
        sum += copy(30 + number % 8); // calls copy
        try {
            if (fails) {
                fail(); // calls fail
            }
        } catch (RuntimeException expected) {
            sum++;
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        FileOutputStream out = new FileOutputStream(FileDescriptor.out);
        byte[] begins = "begins\n".getBytes();
        byte[] ends = "ends\n".getBytes();
        out.write(new byte[] {'\n'});
        for (int i = Integer.parseInt(arguments[0]); i >= -1; i--) {
            if (i == 0) {
                out.write(begins);
            }
            round(i + 1, i % 64 == 0); // calls round
        }
        out.write(ends);
    }
}

package rewindagent;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** Reads files that have no size, without the channels that an interrupt would close. */
final class Streams {
    private Streams() {}

    static byte[] readAll(InputStream in) throws IOException {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        byte[] piece = new byte[4096];
        for (int size = in.read(piece); size > 0; size = in.read(piece)) {
            all.write(piece, 0, size);
        }
        return all.toByteArray();
    }

    /** Empty if the file is gone, as those of a thread may be. */
    static String read(String path) {
        try (InputStream in = new FileInputStream(path)) {
            return new String(readAll(in), StandardCharsets.UTF_8);
        } catch (IOException error) {
            return "";
        }
    }
}

// A mapped file is cut short. Each way of touching the lost part throws, if perhaps a little late.
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;

public class ShortenedFile {
    static final int SIZE = 1 << 16;
    static long sink;

    interface Access { void touch(MappedByteBuffer buffer); }

    static void read(MappedByteBuffer buffer) {
        for (int i = 0; i < SIZE; i += 8) sink += buffer.getLong(i);
    }

    static void write(MappedByteBuffer buffer) {
        for (int i = 0; i < SIZE; i++) buffer.put(i, (byte) i);
    }

    static void copy(MappedByteBuffer buffer) {
        buffer.get(0, new byte[SIZE]);
    }

    public static void main(String[] args) throws Exception {
        Path path = Files.createTempFile("shortened", ".bin");
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
            for (Access access : new Access[] {ShortenedFile::read, ShortenedFile::write, ShortenedFile::copy}) {
                MappedByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, SIZE);
                for (int i = 0; i < 20; i++) access.touch(buffer);
                file.truncate(SIZE / 2);
                try {
                    access.touch(buffer);
                    for (int i = 0; i < 100; i++) Thread.sleep(1);
                    System.out.println("nothing was thrown");
                } catch (InternalError error) {
                    System.out.println(error.getMessage().contains("unsafe memory access") + " " + buffer.get(SIZE / 2 - 1));
                }
            }
        }
    }
}

// Sockets on loopback, selectors, zip, mapped files and child processes work through the JDK's own libraries.
import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.zip.*;

public class OperatingSystem {
    public static void main(String[] args) throws Exception {
        try (ServerSocketChannel server = ServerSocketChannel.open(); Selector selector = Selector.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)).configureBlocking(false);
            server.register(selector, SelectionKey.OP_ACCEPT);
            try (Socket client = new Socket(InetAddress.getLoopbackAddress(), server.socket().getLocalPort())) {
                client.getOutputStream().write("ping".getBytes());
                client.shutdownOutput();
                System.out.println("ready " + selector.select());
                try (SocketChannel accepted = server.accept()) {
                    String request = new String(Channels.newInputStream(accepted).readAllBytes());
                    accepted.write(ByteBuffer.wrap(request.toUpperCase().getBytes()));
                }
                System.out.println(new String(client.getInputStream().readAllBytes()));
            }
        }

        Path file = Files.createTempFile("archive", ".zip");
        try {
            try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
                zip.putNextEntry(new ZipEntry("text"));
                zip.write("heap ".repeat(100_000).getBytes());
            }
            try (ZipFile zip = new ZipFile(file.toFile()); FileChannel channel = FileChannel.open(file)) {
                ZipEntry entry = zip.getEntry("text");
                System.out.println(zip.getInputStream(entry).readAllBytes().length + " " + entry.getCrc());
                System.out.println(Integer.toHexString(channel.map(FileChannel.MapMode.READ_ONLY, 0, 4).getInt()));
            }
        } finally {
            Files.delete(file);
        }

        Process child = new ProcessBuilder("sh", "-c", "read word; echo got $word; exit 3").start();
        try (Writer input = new OutputStreamWriter(child.getOutputStream())) {
            input.write("this\n");
        }
        System.out.println(new String(child.getInputStream().readAllBytes()).trim() + " " + child.waitFor());
        // A child does not inherit the VM's indifference to a closed pipe.
        System.out.println(new ProcessBuilder("sh", "-c", "kill -PIPE $$").start().waitFor());
    }
}

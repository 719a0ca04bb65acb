import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.Random;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.Label;
import jdk.internal.org.objectweb.asm.MethodVisitor;

/** Control flow that no Java compiler makes: blocks that jump to each other at random, until their fuel is used up. */
public class Tangles {
    public static void main(String[] args) throws Exception {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
        writer.visit(V11, ACC_PUBLIC, "Tangled", null, "java/lang/Object", null);
        for (int seed = 0; seed < 40; seed++) write(writer.visitMethod(ACC_STATIC, "m" + seed, "(II)I", null, null), new Random(seed));
        Class<?> tangled = MethodHandles.lookup().defineClass(writer.toByteArray());
        for (int seed = 0; seed < 40; seed++) {
            Method method = tangled.getDeclaredMethod("m" + seed, int.class, int.class);
            int sum = (int) method.invoke(null, seed, 50_000);
            for (int x = 0; x < 1500; x++) sum = sum * 31 + (int) method.invoke(null, x, x % 40);
            System.out.println(sum);
        }
    }

    static void write(MethodVisitor code, Random random) {
        Label end = new Label();
        Label[] blocks = new Label[3 + random.nextInt(4)];
        java.util.Arrays.setAll(blocks, index -> new Label());
        for (int index = -1; index < blocks.length; index++) {
            if (index >= 0) code.visitLabel(blocks[index]);
            code.visitIincInsn(1, -1);
            code.visitVarInsn(ILOAD, 1);
            code.visitJumpInsn(IFLT, end);
            code.visitVarInsn(ILOAD, 0);
            code.visitLdcInsn(random.nextInt() | 1);
            code.visitInsn(IMUL);
            code.visitVarInsn(ILOAD, 1);
            code.visitInsn(IADD);
            code.visitInsn(DUP);
            code.visitVarInsn(ISTORE, 0);
            code.visitJumpInsn(IFLT, blocks[random.nextInt(blocks.length)]);
            code.visitJumpInsn(GOTO, blocks[(index + 1) % blocks.length]);
        }
        code.visitLabel(end);
        code.visitVarInsn(ILOAD, 0);
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);
    }
}

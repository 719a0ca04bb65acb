import static jdk.internal.org.objectweb.asm.Opcodes.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import jdk.internal.org.objectweb.asm.ClassWriter;
import jdk.internal.org.objectweb.asm.MethodVisitor;

/** The verifier lets any int be passed for a boolean, byte, char or short, and the callee gets all of it. */
public class WideArguments {
    public static void main(String[] args) throws Exception {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
        writer.visit(V11, ACC_PUBLIC, "Widened", null, "java/lang/Object", null);
        for (String type : "Z B C S".split(" ")) {
            MethodVisitor callee = writer.visitMethod(ACC_STATIC, "upper" + type, "(" + type + ")I", null, null);
            callee.visitVarInsn(ILOAD, 0);
            callee.visitIntInsn(BIPUSH, 17);
            callee.visitInsn(ISHR);
            callee.visitVarInsn(ILOAD, 0);
            callee.visitInsn(type.equals("C") ? I2C : I2S);
            callee.visitInsn(IADD);
            finish(callee);
            MethodVisitor caller = writer.visitMethod(ACC_STATIC, "pass" + type, "(I)I", null, null);
            caller.visitVarInsn(ILOAD, 0);
            caller.visitMethodInsn(INVOKESTATIC, "Widened", "upper" + type, "(" + type + ")I", false);
            finish(caller);
        }
        MethodVisitor boxing = writer.visitMethod(ACC_STATIC, "passBoxed", "(I)I", null, null);
        boxing.visitVarInsn(ILOAD, 0);
        boxing.visitMethodInsn(INVOKESTATIC, "java/lang/Short", "valueOf", "(S)Ljava/lang/Short;", false);
        boxing.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Short", "intValue", "()I", false);
        finish(boxing);

        Class<?> widened = MethodHandles.lookup().defineClass(writer.toByteArray());
        for (String name : "Z B C S Boxed".split(" ")) {
            Method method = widened.getDeclaredMethod("pass" + name, int.class);
            int sum = 0;
            for (int x = 0; x < 3000; x++) sum = sum * 31 + (int) method.invoke(null, x * 99_991);
            System.out.println(name + " " + sum);
        }
    }

    static void finish(MethodVisitor code) {
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);
    }
}

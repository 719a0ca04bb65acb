/* The native methods of Natives.java. */
#include <jni.h>
#include <pthread.h>
#include <stdio.h>

static JavaVM *vm;
static jclass natives;

static void churn(JNIEnv *env) {
    (*env)->CallStaticVoidMethod(env, natives, (*env)->GetStaticMethodID(env, natives, "churn", "()V"));
}

static jboolean holds_lock(JNIEnv *env, jobject object) {
    jclass thread = (*env)->FindClass(env, "java/lang/Thread");
    jmethodID method = (*env)->GetStaticMethodID(env, thread, "holdsLock", "(Ljava/lang/Object;)Z");
    return (*env)->CallStaticBooleanMethod(env, thread, method, object);
}

static jstring to_string(JNIEnv *env, jobject object, const char *name) {
    jmethodID method = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, object), name, "()Ljava/lang/String;");
    return (*env)->CallObjectMethod(env, object, method);
}

static jint twice(JNIEnv *env, jclass self, jint value) {
    return 2 * value;
}

JNIEXPORT jint JNI_OnLoad(JavaVM *loaded, void *reserved) {
    JNIEnv *env;
    JNINativeMethod method = {"registered", "(I)I", twice};
    vm = loaded;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    natives = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "Natives"));
    (*env)->RegisterNatives(env, natives, &method, 1);
    return JNI_VERSION_1_8;
}

JNIEXPORT jdouble Java_Natives_many(JNIEnv *env, jclass self, jint a, jdouble b, jlong c, jfloat d, jint e, jint f, jint g,
        jdouble h, jdouble i, jdouble j, jdouble k, jdouble l, jdouble m, jdouble n, jshort o) {
    jmethodID sum = (*env)->GetStaticMethodID(env, self, "sum", "(IDJFIIIDDDDDDDS)D");
    jvalue array[] = {{.i = a}, {.d = b}, {.j = c}, {.f = d}, {.i = e}, {.i = f}, {.i = g}, {.d = h}, {.d = i}, {.d = j},
        {.d = k}, {.d = l}, {.d = m}, {.d = n}, {.s = o}};
    return 1000 * (*env)->CallStaticDoubleMethod(env, self, sum, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
        + (*env)->CallStaticDoubleMethodA(env, self, sum, array);
}

JNIEXPORT jbyte Java_Natives_narrow__I(JNIEnv *env, jclass self, jint value) {
    return value;
}

JNIEXPORT jchar Java_Natives_narrow__J(JNIEnv *env, jclass self, jlong value) {
    return value;
}

JNIEXPORT jobject Java_Natives_build(JNIEnv *env, jclass self) {
    jclass derived = (*env)->FindClass(env, "Natives$Derived");
    jobject object = (*env)->NewObject(env, derived, (*env)->GetMethodID(env, derived, "<init>", "(BFJ)V"), -3, 0.25f, 1L << 40);
    jfieldID ratio = (*env)->GetFieldID(env, derived, "ratio", "F");
    churn(env);
    (*env)->SetBooleanField(env, object, (*env)->GetFieldID(env, derived, "flag", "Z"), JNI_TRUE);
    (*env)->SetCharField(env, object, (*env)->GetFieldID(env, derived, "letter", "C"), 'q');
    (*env)->SetShortField(env, object, (*env)->GetFieldID(env, derived, "medium", "S"),
        100 * (*env)->GetByteField(env, object, (*env)->GetFieldID(env, derived, "small", "B")));
    (*env)->SetFloatField(env, object, ratio, 2 * (*env)->GetFloatField(env, object, ratio));
    (*env)->SetStaticDoubleField(env, derived, (*env)->GetStaticFieldID(env, derived, "total", "D"), 1.5);
    (*env)->SetObjectField(env, object, (*env)->GetFieldID(env, derived, "link", "Ljava/lang/Object;"), object);
    churn(env);
    return object;
}

JNIEXPORT jstring Java_Natives_names(JNIEnv *env, jclass self, jobject object) {
    jclass base = (*env)->GetSuperclass(env, (*env)->GetObjectClass(env, object));
    jmethodID name = (*env)->GetMethodID(env, base, "name", "()Ljava/lang/String;");
    jstring own = (*env)->CallObjectMethod(env, object, name), inherited = (*env)->CallNonvirtualObjectMethod(env, object, base, name);
    const char *first = (*env)->GetStringUTFChars(env, own, NULL);
    char second[8], text[32];
    churn(env);
    (*env)->GetStringUTFRegion(env, inherited, 1, 3, second);
    snprintf(text, sizeof text, "%s %s", first, second);
    (*env)->ReleaseStringUTFChars(env, own, first);
    return (*env)->NewStringUTF(env, text);
}

/* Appends the length in modified UTF-8. */
JNIEXPORT jstring Java_Natives_reverse(JNIEnv *env, jclass self, jstring text) {
    jsize length = (*env)->GetStringLength(env, text);
    const jchar *units = (*env)->GetStringChars(env, text, NULL);
    jchar reversed[16];
    for (jsize index = 0; index < length; index++) reversed[index] = units[length - 1 - index];
    reversed[length] = (*env)->GetStringUTFLength(env, text);
    (*env)->ReleaseStringChars(env, text, units);
    return (*env)->NewString(env, reversed, length + 1);
}

/* Also negates the first value, and then changes the second in a critical region. */
JNIEXPORT jintArray Java_Natives_squares(JNIEnv *env, jclass self, jintArray values) {
    jsize length = (*env)->GetArrayLength(env, values);
    jint *elements = (*env)->GetIntArrayElements(env, values, NULL);
    jintArray squares = (*env)->NewIntArray(env, length);
    churn(env);
    for (jsize index = 0; index < length; index++) {
        jint square = elements[index] * elements[index];
        (*env)->SetIntArrayRegion(env, squares, index, 1, &square);
    }
    elements[0] = -elements[0];
    (*env)->ReleaseIntArrayElements(env, values, elements, 0);
    elements = (*env)->GetPrimitiveArrayCritical(env, values, NULL);
    elements[1] = 20;
    (*env)->ReleasePrimitiveArrayCritical(env, values, elements, 0);
    return squares;
}

JNIEXPORT jobjectArray Java_Natives_repeat(JNIEnv *env, jclass self, jobject value, jint count) {
    jobjectArray array = (*env)->NewObjectArray(env, count, (*env)->GetObjectClass(env, value), value);
    churn(env);
    for (int round = 0; round < 100000; round++) {
        jstring fresh = (*env)->NewStringUTF(env, "y");
        (*env)->SetObjectArrayElement(env, array, 1, fresh);
        (*env)->DeleteLocalRef(env, fresh);
    }
    return array;
}

JNIEXPORT jstring Java_Natives_references(JNIEnv *env, jclass self, jobject kept) {
    char text[64];
    (*env)->PushLocalFrame(env, 4);
    jweak dropped = (*env)->NewWeakGlobalRef(env, (*env)->NewStringUTF(env, "dropped")), weak = (*env)->NewWeakGlobalRef(env, kept);
    jobject global = (*env)->NewGlobalRef(env, (*env)->NewStringUTF(env, "global"));
    jobject passed = (*env)->PopLocalFrame(env, (*env)->NewStringUTF(env, "passed"));
    churn(env);
    snprintf(text, sizeof text, "%d %d %d %d %d%d%d", (*env)->IsSameObject(env, dropped, NULL), (*env)->IsSameObject(env, weak, kept),
        (*env)->GetStringLength(env, global), (*env)->GetStringLength(env, passed),
        (*env)->GetObjectRefType(env, passed), (*env)->GetObjectRefType(env, global), (*env)->GetObjectRefType(env, weak));
    (*env)->DeleteGlobalRef(env, global);
    (*env)->DeleteWeakGlobalRef(env, weak);
    (*env)->DeleteWeakGlobalRef(env, dropped);
    return (*env)->NewStringUTF(env, text);
}

JNIEXPORT jstring Java_Natives_recover(JNIEnv *env, jclass self) {
    (*env)->CallStaticVoidMethod(env, self, (*env)->GetStaticMethodID(env, self, "fail", "(Ljava/lang/String;)V"), (*env)->NewStringUTF(env, "failed"));
    jthrowable thrown = (*env)->ExceptionOccurred(env);
    (*env)->ExceptionClear(env);
    if ((*env)->FindClass(env, "Missing") != NULL || !(*env)->ExceptionCheck(env)) return NULL;
    (*env)->ExceptionClear(env);
    churn(env);
    return to_string(env, thrown, "toString");
}

JNIEXPORT void Java_Natives_outOfBounds(JNIEnv *env, jclass self, jintArray values) {
    jint buffer[8];
    (*env)->GetIntArrayRegion(env, values, 2, 3, buffer);
}

JNIEXPORT jobject Java_Natives_buffer(JNIEnv *env, jclass self) {
    static char memory[4];
    jobject buffer = (*env)->NewDirectByteBuffer(env, memory, sizeof memory);
    ((char *) (*env)->GetDirectBufferAddress(env, buffer))[2] = (*env)->GetDirectBufferCapacity(env, buffer);
    return buffer;
}

JNIEXPORT jboolean Java_Natives_locks(JNIEnv *env, jclass self, jobject object) {
    (*env)->MonitorEnter(env, object);
    churn(env);
    jboolean held = holds_lock(env, object);
    return (*env)->MonitorExit(env, object) == 0 && held && !holds_lock(env, object);
}

JNIEXPORT jboolean Java_Natives_isLocked(JNIEnv *env, jobject self) {
    return holds_lock(env, self);
}

static void *visit(void *unused) {
    JNIEnv *env;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "visitor", NULL};
    if ((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8) != JNI_EDETACHED || (*vm)->AttachCurrentThread(vm, (void **) &env, &arguments) != 0) {
        return NULL;
    }
    jclass thread = (*env)->FindClass(env, "java/lang/Thread");
    jobject current = (*env)->CallStaticObjectMethod(env, thread, (*env)->GetStaticMethodID(env, thread, "currentThread", "()Ljava/lang/Thread;"));
    /* Detaching releases it. */
    (*env)->MonitorEnter(env, thread);
    (*env)->MonitorEnter(env, thread);
    churn(env);
    jobject name = (*env)->FindClass(env, "Natives") ? (*env)->NewGlobalRef(env, to_string(env, current, "getName")) : NULL;
    return (*vm)->DetachCurrentThread(vm) == 0 ? name : NULL;
}

JNIEXPORT jstring Java_Natives_fromOtherThread(JNIEnv *env, jclass self) {
    pthread_t thread;
    void *name;
    pthread_create(&thread, NULL, visit, NULL);
    pthread_join(thread, &name);
    return name;
}

/* Calls itself through Java, until the depth is -1. */
JNIEXPORT jint Java_Natives_recurse(JNIEnv *env, jclass self, jint depth) {
    if (depth == -1) return 0;
    return 1 + (*env)->CallStaticIntMethod(env, self, (*env)->GetStaticMethodID(env, self, "recurse", "(I)I"), depth + 1);
}

JNIEXPORT void Java_Natives_overflowInC(JNIEnv *env, jclass self, jint depth) {
    volatile jint kept = depth;
    if (kept >= 0) Java_Natives_overflowInC(env, self, depth + 1);
    kept = 0;
}

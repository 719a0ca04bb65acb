//! The functions that the JDK's libraries import from `libjvm.so`.
//!
//! The libraries bind every import when they load, so each must exist. Few are ever called, because the VM has its own
//! implementation of the native methods that would call them.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_int};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use super::entry::{Env, Utf};
use super::library::Library;
use super::system_v::{AnyResult, VaList, variadic};
use crate::state::error::UNSUPPORTED_OPERATION;
use crate::state::{ThreadData, throw};

#[unsafe(export_name = "JVM_ActiveProcessorCount")]
pub extern "C" fn processor_count() -> i32 {
    static COUNT: std::sync::OnceLock<i32> = std::sync::OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, |count| count.get() as i32))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> bool {
    super::invocation::is_supported(version)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsStaticallyLinked() -> bool {
    false
}

#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(handle: usize, name: Utf) -> usize {
    // SAFETY: the JDK passes a handle that `dlsym` takes.
    name.text().ok().and_then(|name| unsafe { Library::from_handle(handle) }.symbol(&name)).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_: Box<RawMutex>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the JDK exits only a monitor that it has entered.
    unsafe { monitor.unlock() }
}

/// `libmanagement` needs a table in order to load. Its natives that the VM does not implement end up in it.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement() -> *const [extern "C" fn() -> AnyResult; 40] {
    extern "C" fn version() -> AnyResult {
        AnyResult::new(0x2003_0000)
    }
    extern "C" fn other() -> AnyResult {
        unsupported("this part of java.lang.management")
    }
    static TABLE: [extern "C" fn() -> AnyResult; 40] = {
        let mut table = [other as extern "C" fn() -> AnyResult; 40];
        table[2] = version;
        table
    };
    &TABLE
}

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: &mut VaList) -> c_int;
    fn vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: &mut VaList) -> c_int;
}

/// Unlike `vsnprintf`, gives -1 if the text does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: usize,
    format: *const c_char,
    arguments: &mut VaList,
) -> c_int {
    // SAFETY: the caller keeps `vsnprintf`'s rules.
    let length = unsafe { vsnprintf(buffer, size, format, arguments) };
    if length as usize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut libc::FILE, format: *const c_char, arguments: &mut VaList) -> c_int {
    // SAFETY: the caller keeps `vfprintf`'s rules.
    unsafe { vfprintf(file, format, arguments) }
}

variadic!(
    #[unsafe(no_mangle)]
    jio_snprintf,
    3,
    "rcx",
    jio_vsnprintf
);
variadic!(
    #[unsafe(no_mangle)]
    jio_fprintf,
    2,
    "rdx",
    jio_vfprintf
);

fn unsupported(what: &str) -> AnyResult {
    let refuse = |thread| {
        Env::of(thread).enter(|_| throw::<()>(UNSUPPORTED_OPERATION, format!("heapsmith does not support {what}")))
    };
    ThreadData::current().map(refuse).unwrap_or_default()
}

macro_rules! left_out {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> AnyResult {
            unsupported(stringify!($name))
        }
    )*};
}

left_out! {
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed JVM_AddReadsModule JVM_AreNestMates
    JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_BeforeHalt JVM_CallStackWalk JVM_ConstantPoolGetClassAt
    JVM_ConstantPoolGetClassAtIfLoaded JVM_ConstantPoolGetClassRefIndexAt JVM_ConstantPoolGetDoubleAt
    JVM_ConstantPoolGetFieldAt JVM_ConstantPoolGetFieldAtIfLoaded JVM_ConstantPoolGetFloatAt JVM_ConstantPoolGetIntAt
    JVM_ConstantPoolGetLongAt JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt
    JVM_ConstantPoolGetMethodAtIfLoaded JVM_ConstantPoolGetNameAndTypeRefIndexAt JVM_ConstantPoolGetNameAndTypeRefInfoAt
    JVM_ConstantPoolGetSize JVM_ConstantPoolGetStringAt JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At
    JVM_CreateThreadSnapshot JVM_CurrentCarrierThread JVM_CurrentThread JVM_DefineArchivedModules
    JVM_DefineClassWithSource JVM_DefineModule JVM_DesiredAssertionStatus JVM_DumpClassListToFile JVM_DumpDynamicArchive
    JVM_DumpThreads JVM_EnsureMaterializedForStackWalk_func JVM_ExpandStackFrameInfo JVM_FillInStackTrace
    JVM_FindClassFromBootLoader JVM_FindClassFromCaller JVM_FindClassFromClass JVM_FindLoadedClass
    JVM_FindPrimitiveClass JVM_FindScopedValueBindings JVM_FindSignal JVM_FreeMemory JVM_GC JVM_GetAllThreads
    JVM_GetAndClearReferencePendingList JVM_GetArrayElement JVM_GetArrayLength JVM_GetCDSConfigStatus
    JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers JVM_GetCPFieldSignatureUTF
    JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF JVM_GetCPMethodSignatureUTF
    JVM_GetCallerClass JVM_GetClassAccessFlags JVM_GetClassAnnotations JVM_GetClassCPEntriesCount JVM_GetClassCPTypes
    JVM_GetClassConstantPool JVM_GetClassContext JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields
    JVM_GetClassDeclaredMethods JVM_GetClassFieldsCount JVM_GetClassFileVersion JVM_GetClassInterfaces
    JVM_GetClassMethodsCount JVM_GetClassModifiers JVM_GetClassNameUTF JVM_GetClassSignature JVM_GetClassSigners
    JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses JVM_GetDeclaringClass JVM_GetEnclosingMethodInfo
    JVM_GetExtendedNPEMessage JVM_GetFieldIxModifiers JVM_GetFieldTypeAnnotations JVM_GetInheritedAccessControlContext
    JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes
    JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount
    JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF
    JVM_GetMethodIxSignatureUTF JVM_GetMethodParameters JVM_GetMethodTypeAnnotations JVM_GetNanoTimeAdjustment
    JVM_GetNestHost JVM_GetNestMembers JVM_GetNextThreadIdOffset JVM_GetPermittedSubclasses JVM_GetPrimitiveArrayElement
    JVM_GetProperties JVM_GetProtectionDomain JVM_GetRandomSeedForDumping JVM_GetRecordComponents
    JVM_GetSimpleBinaryName JVM_GetStackAccessControlContext JVM_GetStackTrace JVM_GetSystemPackage
    JVM_GetSystemPackages JVM_GetTemporaryDirectory JVM_GetVmArguments JVM_Halt JVM_HasReferencePendingList
    JVM_HoldsLock JVM_IHashCode JVM_InitAgentProperties JVM_InitClassName JVM_InitStackTraceElement
    JVM_InitStackTraceElementArray JVM_InitializeFromArchive JVM_InternString JVM_Interrupt JVM_InvokeMethod
    JVM_IsArrayClass JVM_IsCDSDumpingEnabled JVM_IsConstructorIx JVM_IsContainerized JVM_IsContinuationsSupported
    JVM_IsDumpingClassList JVM_IsFinalizationEnabled JVM_IsForeignLinkerSupported JVM_IsHiddenClass JVM_IsInterface
    JVM_IsPreviewEnabled JVM_IsPrimitiveClass JVM_IsRecord JVM_IsSameClassPackage JVM_IsSharingEnabled
    JVM_IsUseContainerSupport JVM_IsVMGeneratedMethodIx JVM_LatestUserDefinedLoader JVM_LoadLibrary JVM_LoadZipLibrary
    JVM_LogLambdaFormInvoker JVM_LookupDefineClass JVM_LookupLambdaProxyClassFromArchive JVM_MaxMemory
    JVM_MaxObjectInspectionAge JVM_MoreStackWalk JVM_NeedsClassInitBarrierForCDS JVM_NewArray
    JVM_NewInstanceFromConstructor JVM_NewMultiArray JVM_PhantomReferenceRefersTo JVM_PrintWarningAtDynamicAgentLoad
    JVM_RaiseSignal JVM_ReferenceClear JVM_ReferenceRefersTo JVM_RegisterContinuationMethods
    JVM_RegisterLambdaProxyClassForArchiving JVM_RegisterSignal JVM_ReleaseUTF JVM_ReportFinalizationComplete
    JVM_ResumeThread JVM_ScopedValueCache JVM_SetArrayElement JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners
    JVM_SetCurrentThread JVM_SetNativeThreadName JVM_SetPrimitiveArrayElement JVM_SetScopedValueCache
    JVM_SetStackWalkContinuation JVM_SetThreadPriority JVM_Sleep JVM_SleepNanos JVM_StartThread JVM_StopThread
    JVM_SupportsCX8 JVM_SuspendThread JVM_TakeVirtualThreadListToUnblock JVM_TotalMemory JVM_UnloadLibrary
    JVM_VirtualThreadDisableSuspend JVM_VirtualThreadEnd JVM_VirtualThreadHideFrames JVM_VirtualThreadMount
    JVM_VirtualThreadPinnedEvent JVM_VirtualThreadStart JVM_VirtualThreadUnmount JVM_WaitForReferencePendingList
    JVM_Yield
}

//! What each release of the JDK needs differently of its VM.
//!
//! Native methods that a release adds or changes need nothing here: each has its own entry in the table of natives.

pub struct Release {
    pub feature: u16,
    /// A thread's status, stack size and the like are in `Thread.holder`, and its group keeps no list of it.
    pub thread_has_holder: bool,
    /// The upcalls that run a bootstrap method take the index in the constant pool.
    pub bootstrap_takes_index: bool,
    /// `Class` has fields for its modifiers, its protection domain and being primitive, which the VM fills.
    pub class_describes_itself: bool,
    /// `ClassLoader.findNative` also takes the class and the method's name.
    pub find_native_takes_method: bool,
    /// The constructor of `DirectByteBuffer` for JNI takes a long capacity.
    pub buffer_capacity_is_long: bool,
    /// The latest version of JNI.
    pub jni_version: i32,
}

const JDK_17: Release = Release {
    feature: 17,
    thread_has_holder: false,
    bootstrap_takes_index: true,
    class_describes_itself: false,
    find_native_takes_method: false,
    buffer_capacity_is_long: false,
    jni_version: 0x0a_0000,
};

const JDK_21: Release = Release {
    feature: 21,
    thread_has_holder: true,
    bootstrap_takes_index: false,
    buffer_capacity_is_long: true,
    jni_version: 0x15_0000,
    ..JDK_17
};

const JDK_25: Release = Release {
    feature: 25,
    class_describes_itself: true,
    find_native_takes_method: true,
    jni_version: 0x18_0000,
    ..JDK_21
};

/// The feature releases whose class library the VM runs.
pub const SUPPORTED_RELEASES: [u16; 3] = [JDK_17.feature, JDK_21.feature, JDK_25.feature];

/// A release's class files have its number plus this as their version.
const VERSION_OFFSET: u16 = 44;

impl Release {
    /// The release whose own classes have this version, or else its number.
    pub fn with_class_version(major: u16) -> Result<&'static Release, u16> {
        let feature = major.saturating_sub(VERSION_OFFSET);
        [&JDK_17, &JDK_21, &JDK_25].into_iter().find(|release| release.feature == feature).ok_or(feature)
    }

    pub fn class_version(&self) -> u16 {
        self.feature + VERSION_OFFSET
    }
}

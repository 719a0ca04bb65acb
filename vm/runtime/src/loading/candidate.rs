//! A class file that may become a class: what is asked for, and the checks that need no other class (JVMS 5.3.5).
//!
//! A candidate owns its memory until a metaspace takes it over, so one that is refused leaves nothing behind.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use heapsmith_classfile::{ClassFile, access};

use crate::model::{Class, Global, Loader, Metaspace, package_of};
use crate::state::error::{CLASS_FORMAT, NO_CLASS_DEF_FOUND};
use crate::state::{Local, Result, Thread, Thrown, throw};

pub const PLATFORM_LOADER: &str = "jdk/internal/loader/ClassLoaders$PlatformClassLoader";
const MIN_VERSION: u16 = 45;
/// From version 56 on, the minor version is zero, or this for a class that uses preview features.
const PREVIEW: u16 = 0xffff;

pub struct Definition<'a> {
    pub loader: &'static Loader,
    pub bytes: Cow<'static, [u8]>,
    /// The name that the class must have, or for a hidden class the name to give it.
    pub name: Option<&'a str>,
    pub hidden: bool,
    /// A hidden class that may be unloaded before its loader is.
    pub weak: bool,
    /// Whether the JDK's annotations for the VM count, though the loader is not the boot loader.
    pub trusted: bool,
    /// Of a hidden class that joins a nest.
    pub nest_host: Option<&'static Class>,
    pub protection_domain: Option<Local>,
    pub class_data: Option<Local>,
}

impl Definition<'_> {
    pub fn new(loader: &'static Loader, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        let trusted = loader.is_boot();
        Definition {
            loader,
            bytes: bytes.into(),
            name: None,
            hidden: false,
            weak: false,
            trusted,
            nest_host: None,
            protection_domain: None,
            class_data: None,
        }
    }
}

pub(super) struct Candidate {
    /// It refers to `bytes`, and so is dropped first.
    file: ClassFile<'static>,
    bytes: Cow<'static, [u8]>,
    hidden_name: Option<String>,
}

impl Candidate {
    /// The file, and the name that the class gets.
    ///
    /// # Safety
    /// The candidate is in a box. Once that is dropped, neither is used.
    pub unsafe fn parts(&self) -> Result<(&'static ClassFile<'static>, &'static str)> {
        // SAFETY: the caller's promise.
        let Candidate { file, hidden_name, .. } = unsafe { &*std::ptr::from_ref(self) };
        Ok((file, hidden_name.as_deref().unwrap_or(file.name()?)))
    }

    pub fn move_to(self: Box<Candidate>, metaspace: &'static Metaspace) {
        let owned_bytes = if let Cow::Owned(bytes) = &self.bytes { bytes.len() } else { 0 };
        metaspace.arena.charge(size_of::<Candidate>() + owned_bytes + self.file.pool.size());
        metaspace.arena.keep(self);
    }
}

impl Thread {
    /// Takes the definition's bytes.
    pub(super) fn examine(&self, definition: &mut Definition) -> Result<Box<Candidate>> {
        static HIDDEN_CLASSES: AtomicU64 = AtomicU64::new(1);
        let (bytes, wanted) = (std::mem::take(&mut definition.bytes), definition.name);
        let in_file =
            |error| Thrown::new(CLASS_FORMAT, format!("{error} in class file {}", wanted.unwrap_or("<Unknown>")));
        // SAFETY: the bytes stay in place and unchanged, and are dropped after the file.
        let file = ClassFile::parse(unsafe { &*std::ptr::from_ref::<[u8]>(&bytes) }).map_err(in_file)?;
        self.check_version(&file)?;
        if self.distrusts(definition.loader) {
            file.check_format().map_err(in_file)?;
        }
        let name = file.name()?;
        if file.access & access::MODULE != 0 && file.major_version >= 53 {
            return throw(NO_CLASS_DEF_FOUND, format!("{name} is not a class because access_flag ACC_MODULE is set"));
        }
        if let Some(wanted) = wanted.filter(|&wanted| wanted != name && !definition.hidden) {
            return throw(NO_CLASS_DEF_FOUND, format!("{name} (wrong name: {wanted})"));
        }
        let name = wanted.unwrap_or(name);
        self.check_package(definition.loader, name)?;
        let hidden_name =
            definition.hidden.then(|| format!("{name}+{:#018x}", HIDDEN_CLASSES.fetch_add(1, Ordering::Relaxed)));
        Ok(Box::new(Candidate { file, bytes, hidden_name }))
    }

    fn check_version(&self, file: &ClassFile) -> Result<()> {
        let (major, minor, release) = (file.major_version, file.minor_version, self.vm.release);
        let (feature, newest) = (release.feature, release.class_version());
        let advice = match (major, minor) {
            _ if major > newest => format!(
                "JDK {feature} runs versions up to {newest}.0; compile it with --release {feature}, or use a newer JDK"
            ),
            (MIN_VERSION..56, _) | (56.., 0) => return Ok(()),
            (_, PREVIEW) if major == newest && self.vm.options.enable_preview => return Ok(()),
            (_, PREVIEW) if major == newest => "it uses preview features; run it with --enable-preview".into(),
            _ => format!("JDK {feature} does not know that version"),
        };
        throw(
            "java/lang/UnsupportedClassVersionError",
            format!("{} has class file version {major}.{minor}: {advice}", file.name()?),
        )
    }

    /// The VM relies on a name in these packages meaning one class everywhere. Java checks only a name that it is told.
    fn check_package(&self, loader: &Loader, name: &str) -> Result<()> {
        let is_platform = |object: Global| object.get(self).class().name == PLATFORM_LOADER;
        if name.starts_with("java/") && !loader.object.is_none_or(is_platform) {
            let (loader, package) = (self.describe_loader(loader), package_of(name).replace('/', "."));
            return throw(
                "java/lang/SecurityException",
                format!("loader {loader} may not define a class in {package}"),
            );
        }
        Ok(())
    }
}

//! Who may use what (JVMS 5.4.4), and how messages name the parties.

use heapsmith_classfile::access;

use crate::memory::KnownField;
use crate::model::{Class, Loader};
use crate::state::error::{ILLEGAL_ACCESS, INCOMPATIBLE_CLASS_CHANGE, LINKAGE};
use crate::state::{Result, Thread, throw};

static NAME_AND_ID: KnownField = KnownField::new("java/lang/ClassLoader", "nameAndId");

/// The JDK's own classes, and the accessors that its reflection generates, may use anything.
pub(super) fn is_exempt(class: &Class) -> bool {
    class.loader.is_boot() || is_generated_accessor(class)
}

pub(super) fn is_generated_accessor(class: &Class) -> bool {
    class
        .ancestry()
        .skip(1)
        .any(|ancestor| ancestor.name == "jdk/internal/reflect/MagicAccessorImpl" && ancestor.loader.is_boot())
}

/// Where two classes live, as the parenthesis at the end of a message says it.
pub fn describe_pair(thread: &Thread, first: &Class, second: &Class) -> String {
    let home = |class: &Class| format!("{} of loader {}", class.module, thread.describe_loader(class.loader));
    if std::ptr::eq(first.module, second.module) {
        format!("({first} and {second} are in {})", home(first))
    } else {
        format!("({first} is in {}; {second} is in {})", home(first), home(second))
    }
}

impl Thread {
    pub fn describe_loader(&self, loader: &Loader) -> String {
        let name = loader.object.and_then(|loader| loader.get(self).field(&NAME_AND_ID).reference());
        name.map_or_else(|| "'bootstrap'".into(), |name| name.text())
    }

    pub fn check_class_access(&self, user: &Class, class: &'static Class) -> Result<()> {
        let class = class.innermost();
        let (from, to) = (user.module, class.module);
        let cause = if is_exempt(user)
            || user.shares_package_with(class)
            || class.basic_type() != heapsmith_classfile::BasicType::Reference
        {
            return Ok(());
        } else if !class.has(access::PUBLIC) {
            return throw(
                ILLEGAL_ACCESS,
                format!("failed to access class {class} from class {user} {}", describe_pair(self, class, user)),
            );
        } else if std::ptr::eq(from, to) {
            return Ok(());
        } else if !from.reads(to) {
            format!("{from} does not read {to}")
        } else if !to.exports_to(class.package(), from) {
            format!("{to} does not export {} to {from}", class.package().replace('/', "."))
        } else {
            return Ok(());
        };
        throw(ILLEGAL_ACCESS, format!("class {user} (in {from}) cannot access class {class} (in {to}) because {cause}"))
    }

    /// Whether `user` may use a member of `owner` that has these flags and that it names through `referenced`.
    pub fn may_access(
        &mut self,
        user: &'static Class,
        referenced: &'static Class,
        owner: &'static Class,
        flags: u16,
    ) -> Result<bool> {
        if flags & access::PUBLIC != 0 || user == owner || is_exempt(user) {
            return Ok(true);
        }
        if flags & access::PRIVATE != 0 {
            return Ok(self.nest_host(user)? == self.nest_host(owner)?);
        }
        let related = flags & access::STATIC != 0 || referenced.is_subtype_of(user) || user.is_subtype_of(referenced);
        Ok(user.shares_package_with(owner) || flags & access::PROTECTED != 0 && user.is_subtype_of(owner) && related)
    }

    /// A class whose claimed host is missing or does not list it is its own host.
    pub fn nest_host(&mut self, class: &'static Class) -> Result<&'static Class> {
        if let Some(host) = class.nest_host.get() {
            return Ok(host);
        }
        let claimed = match class.file.attributes.index(&class.file.pool, "NestHost")? {
            Some(index) => self
                .resolve_class(class, index)
                .map(Some)
                .or_else(|thrown| self.ignore(LINKAGE, thrown).map(|()| None))?,
            None => None,
        };
        let confirms =
            |host: &&Class| host.shares_package_with(class) && lists(host, "NestMembers", class) == Some(true);
        Ok(class.nest_host.get_or_init(|| claimed.filter(confirms).unwrap_or(class)))
    }

    pub(super) fn check_supertypes(&self, class: &Class, interfaces: &[&'static Class]) -> Result<()> {
        let incompatible = |cause: String| throw(INCOMPATIBLE_CLASS_CHANGE, format!("class {class} {cause}"));
        match class.superclass {
            Some(superclass) if superclass.is_interface() => {
                return incompatible(format!("has interface {superclass} as super class"));
            }
            Some(superclass) if superclass.has(access::FINAL) => {
                return incompatible(format!("cannot inherit from final class {superclass}"));
            }
            _ => {}
        }
        if let Some(other) = interfaces.iter().find(|interface| !interface.is_interface()) {
            return incompatible(format!("can not implement {other}, because it is not an interface"));
        }
        for supertype in class.superclass.iter().chain(interfaces).filter(|_| !class.loader.is_boot()) {
            let permitted = lists(supertype, "PermittedSubclasses", class);
            if permitted.is_some_and(|listed| !listed || !std::ptr::eq(class.module, supertype.module)) {
                let verb =
                    if supertype.is_interface() { "implement sealed interface" } else { "inherit from sealed class" };
                return incompatible(format!("cannot {verb} {supertype}"));
            }
            self.check_class_access(class, supertype)?;
        }
        Ok(())
    }
}

/// Whether an attribute of `owner` names `class`, or `None` if there is no such attribute.
fn lists(owner: &Class, attribute: &str, class: &Class) -> Option<bool> {
    let pool = &owner.file.pool;
    Some(
        owner
            .file
            .attributes
            .indices(pool, attribute)
            .ok()??
            .iter()
            .any(|&index| pool.class_name(index) == Ok(class.name)),
    )
}

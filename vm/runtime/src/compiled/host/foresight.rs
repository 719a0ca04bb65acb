//! What an instruction that has not run yet is sure to resolve to, so that compiled code need not stop there.
//!
//! Only the plain cases are answered, in which resolution loads nothing and cannot fail.

use heapsmith_classfile::{Constant, Instruction, InvokeKind, access};

use crate::model::{Class, Link};
use crate::state::Vm;

/// Whether every class can use this one, and means the same classes by the names in its members' descriptors.
fn is_common(class: &Class) -> bool {
    class.loader.is_boot()
        && class.has(access::PUBLIC)
        && matches!(class.package(), "java/lang" | "java/util" | "java/io")
}

fn may_use(user: &Class, holder: &Class, flags: u16) -> bool {
    let is_open = || flags & access::PUBLIC != 0 && (is_common(holder) || std::ptr::eq(user.loader, holder.loader));
    user == holder || flags & access::PRIVATE == 0 && user.shares_package_with(holder) || is_open()
}

fn class_entry(user: &'static Class, index: u16) -> Option<&'static Class> {
    if let Some(link) = user.link(index)?.get() {
        return if let Link::Class(class) = *link { Some(class) } else { None };
    }
    let class = user.loader.loaded(user.file.pool.class_name(index).ok()?)?;
    let is_visible = user.shares_package_with(class)
        || is_common(class)
        || class.has(access::PUBLIC) && std::ptr::eq(user.module, class.module);
    (is_visible && class.component().is_none()).then_some(class)
}

fn entry(user: &'static Class, index: u16) -> Option<Link> {
    if let Some(link) = user.link(index)?.get() {
        return Some(*link);
    }
    let pool = &user.file.pool;
    if let Constant::Class(_) = pool.get(index) {
        return class_entry(user, index).map(Link::Class);
    }
    let is_member = matches!(pool.get(index), Constant::Field { .. } | Constant::Method { .. });
    let member = pool.member(index).ok().filter(|_| is_member)?;
    let owner = class_entry(user, member.owner).filter(|owner| owner.package() != "java/lang/invoke")?;
    if let Constant::Method { interface, .. } = pool.get(index) {
        let method = owner
            .find_method(member.name, member.descriptor)
            .filter(|method| !method.is_constructor() || method.class == owner)?;
        return (owner.is_interface() == interface && may_use(user, method.class, method.access))
            .then_some(Link::Method(method));
    }
    owner
        .find_field(member.name, member.descriptor)
        .filter(|field| may_use(user, field.class, field.access))
        .map(Link::Field)
}

pub fn foresee(vm: &Vm, user: &'static Class, instruction: &Instruction) -> Option<Link> {
    use Instruction::*;
    let index = match *instruction {
        NewPrimitiveArray(element) => return vm.core.primitive(element).array_class.get().copied().map(Link::Class),
        NewReferenceArray(index) => return class_entry(user, index)?.array_class.get().copied().map(Link::Class),
        Invoke(InvokeKind::Dynamic, _) => return None,
        GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) | Invoke(_, index) => index,
        New(index) | CheckCast(index) | InstanceOf(index) | LoadConstant(index) => index,
        _ => return None,
    };
    entry(user, index).filter(|link| match (instruction, *link) {
        (GetStatic(_) | GetField(_), Link::Field(field)) => field.is_static() == matches!(instruction, GetStatic(_)),
        (PutStatic(_) | PutField(_), Link::Field(field)) => {
            !field.is_final() && field.is_static() == matches!(instruction, PutStatic(_))
        }
        (&Invoke(kind, _), Link::Method(method)) => {
            method.is_static() == (kind == InvokeKind::Static) && !(kind == InvokeKind::Special && method.is_virtual())
        }
        (New(_), Link::Class(class)) => !class.has(access::INTERFACE | access::ABSTRACT),
        (CheckCast(_) | InstanceOf(_), Link::Class(_)) | (LoadConstant(_), Link::Class(_) | Link::Object(_)) => true,
        _ => false,
    })
}

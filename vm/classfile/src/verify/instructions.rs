//! What each instruction needs of a frame, and does to it (JVMS 4.10.1.9).

use super::types::{Frame, OBJECT, Type, Types, array_of, holds_references};
use super::{Hierarchy, Outcome, reject};
use crate::{BasicType, ClassFile, Code, Constant, Instruction, InvokeKind, Kind, Member, MemberRef, Shuffle};

const LDC2_W: u8 = 20;

/// The frame before the instruction at `bci`, and what it takes to move past that.
pub struct Checker<'c, 'h, H> {
    pub file: &'c ClassFile<'c>,
    pub code: &'c Code<'c>,
    pub types: &'c mut Types<'h, H>,
    /// `None` for void.
    pub result: Option<Type>,
    pub frame: Frame,
    pub bci: u16,
}

impl<H: Hierarchy> Checker<'_, '_, H> {
    const THIS: Type = Types::<H>::THIS;

    fn push(&mut self, pushed: Type) -> Outcome<(), H> {
        self.frame.stack.extend(pushed.slots());
        self.check_depth()
    }

    fn check_depth(&self) -> Outcome<(), H> {
        if self.frame.stack.len() > self.code.max_stack.into() { reject("Operand stack overflow") } else { Ok(()) }
    }

    fn pop_slot(&mut self) -> Outcome<Type, H> {
        self.frame.stack.pop().map_or_else(|| reject("Operand stack underflow"), Ok)
    }

    fn bad_operand<T>(&self, found: Type, wanted: &str) -> Outcome<T, H> {
        reject(format!("Bad type on operand stack: {} is not assignable to {wanted}", self.types.describe(found)))
    }

    fn require(&mut self, found: Type, wanted: Type) -> Outcome<Type, H> {
        if self.types.is_assignable(found, wanted)? {
            Ok(found)
        } else {
            self.bad_operand(found, &self.types.describe(wanted))
        }
    }

    fn pop(&mut self, wanted: Type) -> Outcome<Type, H> {
        let mut found = self.pop_slot()?;
        if wanted.is_wide() && found == Type::High {
            found = self.pop_slot()?;
        }
        self.require(found, wanted)
    }

    fn pop_named(&mut self, class: &str) -> Outcome<Type, H> {
        let wanted = self.types.named(class);
        self.pop(wanted)
    }

    /// A reference may be one that is not initialised yet.
    fn pop_kind(&mut self, kind: Kind) -> Outcome<Type, H> {
        match Type::primitive(kind) {
            Some(primitive) => self.pop(primitive),
            None => self.pop_slot().and_then(|found| {
                if found.is_reference() { Ok(found) } else { self.bad_operand(found, "a reference") }
            }),
        }
    }

    /// Pops these, the last first, and pushes a primitive result.
    fn operate(&mut self, operands: &[Kind], result: Option<Kind>) -> Outcome<(), H> {
        operands.iter().rev().try_for_each(|&kind| self.pop_kind(kind).map(drop))?;
        result.and_then(Type::primitive).map_or(Ok(()), |result| self.push(result))
    }

    /// Says whether it was a call of a constructor.
    pub fn execute(&mut self, instruction: &Instruction) -> Outcome<bool, H> {
        use Instruction::*;
        let pool = &self.file.pool;
        match *instruction {
            Nop | Goto(_) => {}
            Null => self.push(Type::Null)?,
            Int(_) | Long(_) | Float(_) | Double(_) => self.operate(&[], instruction.stack_effect(pool)?.1)?,
            LoadConstant(index) => self.load_constant(index)?,
            Load(kind, local) => self.local(kind, local).and_then(|found| self.push(found))?,
            Store(kind, local) => self.pop_kind(kind).and_then(|value| self.store(local.into(), value))?,
            Increment(local, _) => self.local(Kind::Int, local).map(drop)?,
            ArrayLoad(element) => self.pop_array_and_index(element).and_then(|loaded| self.push(loaded))?,
            ArrayStore(element) => {
                element
                    .kind()
                    .and_then(Type::primitive)
                    .map(|value| self.pop(value))
                    .unwrap_or_else(|| self.pop_named(OBJECT))?;
                self.pop_array_and_index(element)?;
            }
            ArrayLength => match self.pop_slot()? {
                array if array == Type::Null || self.types.name(array).is_some_and(|name| name.starts_with('[')) => {
                    self.push(Type::Int)?
                }
                other => return self.bad_operand(other, "an array"),
            },
            Shuffle(shuffle) => self.shuffle(shuffle)?,
            Arithmetic(kind, operation) => {
                self.operate(&[kind, if operation.is_shift() { Kind::Int } else { kind }], Some(kind))?
            }
            Negate(kind) => self.operate(&[kind], Some(kind))?,
            Convert(from, to) => self.operate(&[from], to.kind())?,
            Compare { kind, .. } => self.operate(&[kind, kind], Some(Kind::Int))?,
            IfZero(kind, ..) => self.operate(&[kind], None)?,
            If(kind, ..) => self.operate(&[kind, kind], None)?,
            Switch(ref switch) if switch.cases.is_sorted_by(|a, b| a.0 < b.0) => self.operate(&[Kind::Int], None)?,
            Switch(_) => return reject("Bad lookupswitch instruction"),
            Jsr(_) | Ret(_) => return reject("Bad instruction: jsr or ret"),
            Return(kind) => self.leave(kind)?,
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                self.access_field(instruction, index)?
            }
            Invoke(kind, index) => return self.invoke(kind, index),
            New(index) => self.new_object(pool.class_name(index)?)?,
            NewPrimitiveArray(element) => self.new_array(&format!("[{}", element.letter()), 1)?,
            NewReferenceArray(index) => self.new_array(&array_of(pool.class_name(index)?), 1)?,
            NewMultiArray { class, dimensions } => self.new_array(pool.class_name(class)?, dimensions.into())?,
            Throw => self.pop_named("java/lang/Throwable").map(drop)?,
            CheckCast(index) | InstanceOf(index) => {
                let class = self.types.named(pool.class_name(index)?);
                self.pop_named(OBJECT)?;
                self.push(if matches!(instruction, CheckCast(_)) { class } else { Type::Int })?;
            }
            MonitorEnter | MonitorExit => self.operate(&[Kind::Reference], None)?,
        }
        Ok(false)
    }

    fn load_constant(&mut self, index: u16) -> Outcome<(), H> {
        let pool = &self.file.pool;
        if (pool.loadable_kind(index)?.slots() == 2) != (self.code.bytes[usize::from(self.bci)] == LDC2_W) {
            return reject(format!("Illegal type at constant pool entry {index}"));
        }
        let loaded = self.types.of_descriptor(match pool.get(index) {
            Constant::Int(_) => "I",
            Constant::Float(_) => "F",
            Constant::Long(_) => "J",
            Constant::Double(_) => "D",
            Constant::String(_) => "Ljava/lang/String;",
            Constant::Class(_) => "Ljava/lang/Class;",
            Constant::MethodType(_) => "Ljava/lang/invoke/MethodType;",
            Constant::MethodHandle { .. } => "Ljava/lang/invoke/MethodHandle;",
            _ => pool.member(index)?.descriptor,
        });
        self.push(loaded)
    }

    fn local(&self, kind: Kind, index: u16) -> Outcome<Type, H> {
        let found = self.frame.local(index.into());
        let fits = Type::primitive(kind).map_or(found.is_reference(), |wanted| found == wanted);
        if fits && (!found.is_wide() || self.frame.local(usize::from(index) + 1) == Type::High) {
            return Ok(found);
        }
        reject(format!("Bad local variable type: local {index} is {}", self.types.describe(found)))
    }

    fn store(&mut self, index: usize, value: Type) -> Outcome<(), H> {
        let (locals, end) = (&mut self.frame.locals, index + value.slots().count());
        if end > self.code.max_locals.into() {
            return reject("Illegal local variable number");
        }
        self.types.budget.spend(end.saturating_sub(locals.len()))?;
        locals.resize(locals.len().max(end), Type::Top);
        if let Some(cut) = locals[..index].last_mut().filter(|before| before.is_wide()) {
            *cut = Type::Top;
        }
        if let Some(cut) = locals.get_mut(end).filter(|after| **after == Type::High) {
            *cut = Type::Top;
        }
        locals[index..end].iter_mut().zip(value.slots()).for_each(|(slot, part)| *slot = part);
        Ok(())
    }

    /// Gives the type of an element.
    fn pop_array_and_index(&mut self, element: BasicType) -> Outcome<Type, H> {
        self.pop(Type::Int)?;
        let array = self.pop_slot()?;
        let fits =
            |component: &&str| BasicType::of(component) == element || element == BasicType::Byte && *component == "Z";
        match self.types.name(array).as_deref().and_then(|name| name.strip_prefix('[')).filter(fits) {
            Some(component) if holds_references(component) => Ok(self.types.of_descriptor(component)),
            None if array != Type::Null => self.bad_operand(array, &format!("an array of {}", element.name())),
            _ => Ok(element.kind().and_then(Type::primitive).unwrap_or(Type::Null)),
        }
    }

    /// No long or double may be cut in two, neither at the bottom of what is taken nor where the copy begins.
    fn shuffle(&mut self, shuffle: Shuffle) -> Outcome<(), H> {
        let Some(first) = self.frame.stack.len().checked_sub(shuffle.pop.into()) else {
            return reject("Operand stack underflow");
        };
        let taken = self.frame.stack.split_off(first);
        if [0, shuffle.push.first().copied().unwrap_or(0)].iter().any(|&cut| taken[usize::from(cut)] == Type::High)
            || taken.contains(&Type::Top)
        {
            return reject("Bad type on operand stack: half of a long or double");
        }
        self.frame.stack.extend(shuffle.push.iter().map(|&index| taken[usize::from(index)]));
        self.check_depth()
    }

    fn leave(&mut self, kind: Option<Kind>) -> Outcome<(), H> {
        match (kind, self.result) {
            (None, None) if self.frame.this_uninitialized => {
                reject("Constructor must call super() or this() before return")
            }
            (None, None) => Ok(()),
            (Some(kind), Some(result))
                if Type::primitive(kind).map_or(result.is_reference(), |given| given == result) =>
            {
                self.pop(result).map(drop)
            }
            _ => reject("Wrong return type in function"),
        }
    }

    fn new_object(&mut self, class: &str) -> Outcome<(), H> {
        let made = Type::Uninitialized(self.bci);
        self.types.budget.spend(self.frame.size())?;
        if class.starts_with('[') || self.frame.stack.contains(&made) {
            return reject("Illegal use of new");
        }
        self.frame.locals.iter_mut().filter(|local| **local == made).for_each(|local| *local = Type::Top);
        self.push(made)
    }

    fn new_array(&mut self, class: &str, lengths: usize) -> Outcome<(), H> {
        let dimensions = class.bytes().take_while(|&byte| byte == b'[').count();
        if !(1..=dimensions).contains(&lengths) || dimensions > 255 {
            return reject("Illegal dimension in array creation");
        }
        (0..lengths).try_for_each(|_| self.pop(Type::Int).map(drop))?;
        let array = self.types.named(class);
        self.push(array)
    }

    /// A protected member of a superclass in another package may be used only on an instance of this class.
    fn check_protected(&mut self, class: &str, member: MemberRef, object: Type) -> Outcome<(), H> {
        let clones_array = member.name == "clone" && self.types.name(object).is_some_and(|name| name.starts_with('['));
        if object == Self::THIS
            || clones_array
            || !self.types.hierarchy.is_foreign_protected(class, member.name, member.descriptor)
        {
            return Ok(());
        }
        if self.types.is_assignable(object, Self::THIS)? {
            Ok(())
        } else {
            reject(format!("Bad access to protected member {}", member.name))
        }
    }

    /// Whether an entry of the pool has this text. Once the budget is spent none has, which ends a search quickly.
    fn spells(&self, index: u16, text: &str) -> bool {
        let budget = &self.types.budget;
        let found = Some(index).filter(|_| !budget.is_spent()).and_then(|index| self.file.pool.utf8(index).ok());
        found.inspect(|found| budget.charge(1 + found.len() / 8)) == Some(text)
    }

    fn access_field(&mut self, instruction: &Instruction, index: u16) -> Outcome<(), H> {
        let (file, pool) = (self.file, &self.file.pool);
        let Constant::Field { class, .. } = pool.get(index) else {
            return reject(format!("Illegal type at constant pool entry {index}"));
        };
        let (class, field) = (pool.class_name(class)?, pool.member(index)?);
        let (value, is_put) = (
            self.types.of_descriptor(field.descriptor),
            matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_)),
        );
        if is_put {
            self.pop(value)?;
        }
        if matches!(instruction, Instruction::GetField(_) | Instruction::PutField(_)) {
            // A constructor may set its own class's fields before it calls the superclass's.
            let is_declared = || {
                let is_it =
                    |own: &Member| self.spells(own.name, field.name) && self.spells(own.descriptor, field.descriptor);
                file.fields.iter().any(is_it)
            };
            if is_put
                && self.frame.stack.last() == Some(&Type::UninitializedThis)
                && class == file.name()?
                && is_declared()
            {
                return self.pop_slot().map(drop);
            }
            let object = self.pop_named(class)?;
            self.check_protected(class, field, object)?;
        }
        if is_put { Ok(()) } else { self.push(value) }
    }

    fn invoke(&mut self, kind: InvokeKind, index: u16) -> Outcome<bool, H> {
        let pool = &self.file.pool;
        let (method, signature) = (pool.member(index)?, pool.signature(index)?);
        let trailer = &self.code.bytes[usize::from(self.bci) + 3..];
        let is_legal = match (kind, pool.get(index)) {
            (InvokeKind::Dynamic, Constant::InvokeDynamic { .. }) => trailer.starts_with(&[0, 0]),
            (InvokeKind::Interface, Constant::Method { interface: true, .. }) => {
                trailer.starts_with(&[(signature.parameter_slots + 1) as u8, 0])
            }
            (InvokeKind::Virtual, Constant::Method { interface, .. }) => !interface,
            (InvokeKind::Static | InvokeKind::Special, Constant::Method { interface, .. }) => {
                !interface || self.file.major_version >= 52
            }
            _ => false,
        };
        let constructs = method.name == "<init>" && kind == InvokeKind::Special;
        if !is_legal || method.name.starts_with('<') && !constructs {
            return reject(format!("Illegal call through constant pool entry {index}"));
        }
        for parameter in Vec::from_iter(signature.parameters()).into_iter().rev() {
            let wanted = self.types.of_descriptor(parameter);
            self.pop(wanted)?;
        }
        match kind {
            InvokeKind::Static | InvokeKind::Dynamic => {}
            _ if constructs => self.construct(pool.class_name(method.owner)?, method)?,
            InvokeKind::Special => self.pop_own_receiver(pool.class_name(method.owner)?, pool.get(index))?,
            InvokeKind::Virtual | InvokeKind::Interface => {
                let class = pool.class_name(method.owner)?;
                let receiver = self.pop_named(class)?;
                self.check_protected(class, method, receiver)?;
            }
        }
        if signature.result != "V" {
            let result = self.types.of_descriptor(signature.result);
            self.push(result)?;
        }
        Ok(constructs)
    }

    /// For `invokespecial` of a method of this class, a superclass or a direct superinterface.
    fn pop_own_receiver(&mut self, class: &str, entry: Constant) -> Outcome<(), H> {
        let file = self.file;
        let is_direct = [file.this_class, file.super_class]
            .iter()
            .chain(&file.interfaces)
            .any(|&index| matches!(file.pool.get(index), Constant::Class(name) if self.spells(name, class)));
        let named = self.types.named(class);
        if !is_direct
            && (matches!(entry, Constant::Method { interface: true, .. })
                || !self.types.is_assignable(Self::THIS, named)?)
        {
            return reject(format!("Bad invokespecial instruction: {class} is no supertype that this class may call"));
        }
        self.pop(Self::THIS).map(drop)
    }

    fn class_made_at(&self, bci: u16) -> Option<&str> {
        let Ok((Instruction::New(class), _)) = self.code.instruction_at(bci) else { return None };
        self.file.pool.class_name(class).ok()
    }

    fn construct(&mut self, class: &str, constructor: MemberRef) -> Outcome<(), H> {
        let (file, object) = (self.file, self.pop_slot()?);
        let initialised = match object {
            Type::UninitializedThis if class == file.name()? || Ok(class) == file.pool.class_name(file.super_class) => {
                self.frame.this_uninitialized = false;
                Self::THIS
            }
            Type::Uninitialized(bci) if self.class_made_at(bci) == Some(class) => {
                let made = self.types.named(class);
                self.check_protected(class, constructor, made).map(|()| made)?
            }
            _ => return reject(format!("Bad <init> method call on {}", self.types.describe(object))),
        };
        self.types.budget.spend(self.frame.size())?;
        let Frame { locals, stack, .. } = &mut self.frame;
        locals.iter_mut().chain(stack).filter(|slot| **slot == object).for_each(|slot| *slot = initialised);
        Ok(())
    }
}
